// Keyboard shortcuts. Each presses a button that is in sight, so whatever a key does can be done by touch.

import { h, topmost } from "../lib/dom.js";
import { openDialog } from "./dialog.js";

const TYPING = "input:not([type=range], [type=checkbox], [type=file]), select";

const HELP = {
  Anywhere: { Z: "Undo your last decision", "?": "This sheet", Esc: "Close, or clear the selection" },
  "A cluster": {
    N: "Name it",
    G: "Merge it with another",
    F: "Fold it into a known class",
    D: "Dismiss it",
    "K J": "Previous, next cluster",
  },
  "A grid of photos": {
    "← ↑ ↓ →": "Move about; with Shift, select",
    Space: "Select or deselect",
    "Ctrl A": "Select all",
    Enter: "Enlarge",
  },
  "Selected or enlarged photos": {
    C: "Confirm",
    R: "Keep as filed",
    M: "Move to a class or cluster",
    S: "Split off",
    U: "Unassign",
  },
  Corrections: { A: "Accept", R: "Reject", M: "It is something else", "← →": "Previous, next" },
  Questions: { "1 2": "The first or the second guess", M: "It is something else", U: "It belongs nowhere" },
};

export function pressShortcut(event) {
  if (event.defaultPrevented || event.target.matches(TYPING)) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (key.startsWith("Arrow") ? event.target.matches("input") : event.repeat) return;
  const undoing = key === "Z" && !event.shiftKey;
  if (event.altKey || ((event.ctrlKey || event.metaKey) && !undoing) || (key === "Z" && !undoing)) return;
  const buttons = [...topmost().querySelectorAll(`[aria-keyshortcuts="${CSS.escape(key)}"]`)];
  // Not in a view that is about to be replaced, or a key that was meant for the next cluster would act on this one.
  const pressed = buttons.find((each) => each.checkVisibility() && !each.closest("[aria-busy]"));
  if (!pressed) return;
  event.preventDefault();
  pressed.click();
}

export function showShortcuts() {
  const entry = ([keys, effect]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", effect),
  ];
  const section = ([title, keys]) => h("section", h("h3", title), h("dl", Object.entries(keys).map(entry)));
  openDialog("Keyboard shortcuts", h(".shortcuts", Object.entries(HELP).map(section)), "wide");
}
