// One short message at a time, at the foot of the page.

import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";

const SECONDS = 8;
const toasts = document.getElementById("toasts");
let timer;

function show(look, text, action) {
  const run = () => {
    clear();
    return action.run();
  };
  const close = button("Close the message", clear, { look: "bare", symbol: "close" });
  clearTimeout(timer);
  // A modal dialog covers all that is outside it.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toasts);
  fill(toasts, h(`.toast.${look}`, h("span", text), action && button(action.label, run), close));
}

const clear = () => fill(toasts);

export function toast(text, action) {
  show("done", text, action);
  timer = setTimeout(clear, SECONDS * 1000);
}

/** It stays until it is closed. */
export const complain = (text) => show("failed", text);

/** Take the messages out of a dialog that is leaving. */
export const rescueToasts = () => document.body.append(toasts);
