// Modal dialogs. The browser traps the focus in them, and gives it back.

import { h } from "../lib/dom.js";
import { button, form } from "./controls.js";
import { rescueToasts } from "./toast.js";

export function openDialog(title, content, look = "narrow") {
  const onclose = () => {
    rescueToasts();
    dialog.remove();
  };
  const close = button("Close", () => dialog.close(), { look: "bare", symbol: "close" });
  const dialog = h(`dialog.${look}`, { "aria-label": title, closedby: "any", onclose });
  dialog.append(h(".title", h("h2", title), close), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Ask before doing something. The dialog stays open, with the reason, if `submit` is refused. */
export function ask(title, content, verb, submit, look = "primary") {
  const actions = h(
    ".actions",
    button("Cancel", () => dialog.close()),
    h(`button.${look}`, verb),
  );
  const submitAndClose = async (fields) => {
    await submit(fields);
    dialog.close();
  };
  const dialog = openDialog(title, form(submitAndClose, content, actions));
  dialog.querySelector("input")?.select();
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
