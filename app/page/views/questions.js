// The photos whose answers would help the method most.

import { h } from "../lib/dom.js";
import { facts, percent } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button, empty, heading } from "../parts/controls.js";
import { candidate, DECK, deck } from "../parts/deck.js";
import { filedAs } from "../parts/pictures.js";
import { askAndMove, move, NOWHERE } from "../parts/verdicts.js";

export async function view({ review, signal }) {
  const cards = {
    load: async () => (await review.get("questions", { limit: DECK }, signal)).questions,
    describe: (row, done) => describe(review, row, done),
    finished: () => empty("No question is waiting", "Refine to use the answers, and to get new questions."),
  };
  const lead = "Where the method most needs your eye. Answer a few dozen, skip what you cannot tell, then refine.";
  return h(".workbench", heading("Questions", lead), await deck(review, cards, signal));
}

function describe(review, row, done) {
  const guesses = [
    { group: review.group(row.kind, row.label), chance: row.confidence },
    { group: review.group(row.runner_up_kind, row.runner_up), chance: row.runner_up_confidence },
  ].filter(({ group }, i, [first]) => group && (i === 0 || group !== first.group));
  const side = (role, guess) =>
    candidate(review, row, { role: facts(role, guess && percent(guess.chance)), group: guess?.group, name: "None" });
  const answer = ({ group }, i) =>
    button(group.name, () => move(review, [row], group, done), { symbol: "check", key: `${i + 1}` });
  return {
    left: side("First guess", guesses[0]),
    right: side("Second guess", guesses[1]),
    caption: facts(`Filed under ${filedAs(row)}`, row.path),
    actions: may("review") && [
      guesses.map(answer),
      button("Something else…", () => askAndMove(review, [row], done), { symbol: "move", key: "M" }),
      button("Nothing", () => move(review, [row], NOWHERE, done), { symbol: "unassigned", key: "U" }),
    ],
  };
}
