// Choose a class or a cluster by its name or its looks.

import { fill, h } from "../lib/dom.js";
import { count, facts } from "../lib/format.js";
import { openDialog } from "./dialog.js";
import { examples } from "./pictures.js";

const SHOWN = 40;

const plain = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase();

/** Put the groups that are `likely` first. Those may repeat, or be missing. */
export const likelyFirst = (likely, groups) => [...new Set([...likely.filter((g) => groups.includes(g)), ...groups])];

/** Resolve to one of the `groups`, or to undefined if the dialog is closed. A choice may be just `{ name, note }`. */
export function pick(review, title, groups) {
  const { promise, resolve } = Promise.withResolvers();
  const list = h(".choices");
  const choice = (group) => {
    const onclick = () => {
      resolve(group);
      dialog.close();
    };
    const note = group.note ?? facts(group.kind === "known" ? "Known class" : "Cluster", count(group.size, "image"));
    const text = h("span", h("b.clipped", group.name), h("small", note));
    return h("button.choice", { type: "button", onclick }, text, examples(review, group.typical ?? [], 4, "strip"));
  };
  const draw = () => {
    const typed = plain(search.value.trim());
    const exact = groups.filter(({ name }) => plain(name) === typed);
    const found = likelyFirst(
      exact,
      groups.filter(({ name, label }) => plain(`${name} ${label ?? ""}`).includes(typed)),
    );
    const more = found.length > SHOWN && h("p.quiet", `${found.length - SHOWN} more. Type to narrow the list.`);
    fill(list, found.slice(0, SHOWN).map(choice), more, !found.length && h("p.quiet", "Nothing has that name."));
  };
  const onkeydown = (event) => {
    const stops = [search, ...list.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === search) stops[1]?.click();
    else return;
    event.preventDefault();
  };
  const search = h("input", { "aria-label": "Search", placeholder: "Search", autofocus: true, oninput: draw });
  draw();
  const dialog = openDialog(title, h(".stack", { onkeydown }, search, list));
  dialog.addEventListener("close", () => resolve());
  return promise;
}
