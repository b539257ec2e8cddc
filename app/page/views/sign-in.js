import { again } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";
import { field, form } from "../parts/controls.js";

export function view() {
  const key = h("input", {
    name: "key",
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const submit = (fields) => signIn({ key: fields.key.trim() }).then(again);
  return h(
    ".sign-in.card",
    h("h1", "Sign in"),
    h("p.quiet", "Novum finds the new classes in your field photos, and the labels that are wrong."),
    form(
      submit,
      field("API key", key, "Or open the sign-in link that Novum printed in the terminal when it started."),
      h("button.primary", "Sign in"),
    ),
  );
}
