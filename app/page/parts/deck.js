// One photo at a time between two candidates, with those that come next in a strip below.

import { fill, h, latest } from "../lib/dom.js";
import { button } from "./controls.js";
import { examples, photo, thumbnail } from "./pictures.js";

/** How many photos a deck holds. Those that are decided leave, and others come in. */
export const DECK = 60;

/**
 * `load()` resolves to the rows, `describe(row, done)` gives `{ left, right, caption, actions }`,
 * and `finished()` what to show when there is no row.
 */
export async function deck(review, { load, describe, finished }, signal) {
  const [element, stage, strip] = [h(".deck"), h(".stage"), h(".film", { role: "group", "aria-label": "Coming up" })];
  let [rows, at] = [[], 0];

  const show = (index) => {
    at = Math.max(Math.min(index, rows.length - 1), 0);
    const row = rows[at];
    // A photo leaves as soon as it is decided, or a quick second key would decide it again.
    const { left, right, caption, actions } = describe(row, () => present(rows.filter(({ id }) => id !== row.id)));
    const step = (label, by, symbol, key) => button(label, () => show(at + by), { look: "bare", symbol, key });
    fill(
      stage,
      left,
      h("figure", photo(review, row), h("figcaption.clipped", caption)),
      right,
      h(".actions", step("Previous", -1, "previous", "ArrowLeft"), actions, step("Next", 1, "next", "ArrowRight")),
    );
    [...strip.children].forEach((frame, i) => (frame.ariaCurrent = i === at ? "true" : null));
    strip.children[at].scrollIntoView({ block: "nearest", inline: "nearest" });
    if (rows[at + 1]) photo(review, rows[at + 1]); // So that the browser has it in time.
  };
  const frame = (row, i) => h("button", { type: "button", onclick: () => show(i) }, thumbnail(review, row, row.path));
  const present = (loaded) => {
    const stillThere = loaded.findIndex(({ id }) => id === rows[at]?.id);
    rows = loaded;
    if (!rows.length) return fill(element, finished());
    if (!element.contains(stage)) fill(element, stage, strip);
    fill(strip, rows.map(frame));
    show(stillThere < 0 ? at : stillThere);
  };
  const reload = latest(load, present);
  review.onChange(reload, signal);
  await reload();
  return element;
}

/** A class or cluster that the photo may belong to. Where there is no `group`, `name` stands alone. */
export function candidate(review, row, { role, name, group, note, favoured }) {
  const others = group?.typical.filter(({ id }) => id !== row.id);
  return h(
    favoured ? "section.candidate.favoured" : "section.candidate",
    h("small", role),
    h("h2.clipped", group ? h("a", { href: group.link() }, group.name) : name),
    others ? examples(review, others, 6) : h("p.quiet", note),
  );
}
