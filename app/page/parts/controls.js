// Buttons, fields and the small blocks that every view is made of.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

const SHOWN_AS = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/**
 * `look` is a class, and `key` a shortcut that presses the button while it is in sight.
 * It takes no second press while `run` is at work, so a double click decides once.
 */
export function button(label, run, { look = "plain", symbol, key, ...attributes } = {}) {
  const bare = look === "bare";
  const element = h(
    `button.${look}`,
    {
      type: "button",
      "aria-keyshortcuts": key,
      "aria-label": bare && label,
      title: key ? `${label} (${keyName(key)})` : bare && label,
      onclick: () => whileBusy(element, run),
      ...attributes,
    },
    symbol && icon(symbol),
    !bare && [h("span", label), key && h("kbd", { "aria-hidden": true }, keyName(key))],
  );
  return element;
}

export const keyName = (key) => SHOWN_AS[key] ?? key;

async function whileBusy(element, run) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await run();
  } finally {
    element.ariaBusy = null;
  }
}

/** A form that gives `submit` its fields by name, and shows a refusal in place. */
export function form(submit, ...content) {
  const refusal = h("p.refusal", { role: "alert" });
  const send = async () => {
    refusal.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      refusal.textContent = error.message;
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(element, send);
  };
  const element = h("form", { onsubmit }, content.slice(0, -1), refusal, content.at(-1));
  return element;
}

export const field = (label, control, hint) =>
  h(".field", h("label", h("span", label), control), hint && h("small", hint));

/** `choices` are pairs of a value and what to show for it. */
export const select = (attributes, choices, chosen) =>
  h(
    "select",
    attributes,
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export const heading = (title, lead, ...actions) =>
  h(".heading", h("div", h("h1", title), lead && h("p.quiet", lead)), h(".actions", actions));

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const notice = (text, look = "warning") => h(`p.notice.${look}`, icon("warning"), h("span", text));

export const empty = (title, text, ...actions) => h(".empty", h("h2", title), h("p.quiet", text), actions);

export const figure = (value, label, href) =>
  h(href ? "a.figure" : ".figure", { href }, h("b", value), h("span", label));

export const bar = (share) => h("span.bar", { style: { "--share": share } });

export const table = (columns, rows) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((column) => h("th", column)),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

export const folded = (title, ...content) => h("details", h("summary", title), content);

/** `draw` the first items of a list, and the others behind a fold. */
export const foldedAfter = (most, items, draw) => [
  draw(items.slice(0, most)),
  items.length > most && folded(`${items.length - most} more`, draw(items.slice(most))),
];
