// Given labels that seem wrong: each photo between the class that it was filed under and the one proposed.

import { h, latest } from "../lib/dom.js";
import { count, facts, percent } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button, empty, field, heading } from "../parts/controls.js";
import { candidate, DECK, deck } from "../parts/deck.js";
import { ask } from "../parts/dialog.js";
import { gallery } from "../parts/gallery.js";
import { filedAs } from "../parts/pictures.js";
import { askAndMove } from "../parts/verdicts.js";

const OPEN = { decided: false };

export async function view({ review, query, signal }) {
  const inGrid = query.as === "grid";
  const other = h(
    "a.plain",
    { href: review.link(["corrections"], { as: inGrid ? null : "grid" }) },
    inGrid ? "One by one" : "As a grid",
  );
  const bulk = may("review") && button("Accept the surest…", () => acceptSurest(review));
  const title = heading(
    "Corrections",
    "Labels that seem wrong, surest first. The given labels are always kept.",
    other,
    bulk,
  );
  if (inGrid) return h(".workbench", title, await gallery(review, "corrections", OPEN, signal));
  const cards = {
    load: async () => (await review.get("corrections", { ...OPEN, limit: DECK }, signal)).corrections,
    describe: (row, done) => describe(review, row, done),
    finished: () => empty("No correction is waiting", "Refine to let the method learn from what was decided."),
  };
  return h(".workbench", title, await deck(review, cards, signal));
}

const describe = (review, row, done) => ({
  left: candidate(review, row, {
    role: "Filed under",
    name: filedAs(row),
    group: row.filed_as === "known" ? review.group("known", row.given_label) : null,
    note: row.filed_as === "novel" ? "The collector could not name it." : "The collector gave a choice of classes.",
  }),
  right: candidate(review, row, {
    role: `Proposed, ${percent(row.confidence)} sure`,
    group: review.group(row.kind, row.label),
    favoured: true,
  }),
  caption: facts(row.path, row.site),
  actions: may("review") && [
    button("Reject", () => review.decide("reject", { images: [row.id] }, done), { symbol: "close", key: "R" }),
    button("Accept", () => review.decide("accept", { images: [row.id] }, done), {
      look: "primary",
      symbol: "check",
      key: "A",
    }),
    button("Something else…", () => askAndMove(review, [row], done), { symbol: "move", key: "M" }),
  ],
});

function acceptSurest(review) {
  const outcome = h("output");
  const recount = latest(
    async () => {
      const min_confidence = slider.valueAsNumber;
      const { total } = await review.get("corrections", { ...OPEN, min_confidence, limit: 1 });
      return `${count(total, "correction")} at ${percent(min_confidence)} or more`;
    },
    (text) => (outcome.value = text),
  );
  const slider = h("input", { type: "range", min: 0, max: 1, step: 0.01, value: 0.95, oninput: recount });
  recount();
  const accept = () => review.decide("accept", { min_confidence: slider.valueAsNumber });
  ask("Accept all above a confidence", [field("Confidence", slider), outcome], "Accept", accept);
}
