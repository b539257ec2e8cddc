// One short message at a time, at the top of the page.

import { fill, h, topmost } from "../lib/dom.js";
import { button } from "./controls.js";

const SECONDS = 8;
const toasts = document.getElementById("toasts");
let timer;

function show(look, text, undo) {
  const run = () => {
    clear();
    return undo();
  };
  const close = button("Close the message", clear, { look: "bare", symbol: "close" });
  clearTimeout(timer);
  // A modal dialog covers all that is outside it.
  if (toasts.parentNode !== topmost()) topmost().append(toasts);
  fill(toasts, h(`.toast.${look}`, h("span", text), undo && button("Undo", run, { key: "Z" }), close));
}

const clear = () => fill(toasts);

export function toast(text, undo) {
  show("done", text, undo);
  timer = setTimeout(clear, SECONDS * 1000);
}

/** It stays until it is closed. */
export const complain = (text) => show("failed", text);

/** Take the messages out of a dialog that is leaving. */
export const rescueToasts = () => topmost().append(toasts);
