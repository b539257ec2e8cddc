// One photo at full size, with all that is known of it.

import { note } from "../lib/address.js";
import { fill, h, latest } from "../lib/dom.js";
import { facts, number, percent } from "../lib/format.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { filedAs, photo } from "./pictures.js";
import { publishButton, verdictButtons } from "./verdicts.js";

/** Show the grid's active photo, and step through the grid from it. Returns a function that redraws. */
export function viewFrom(review, grid) {
  const step = (by) => async () => {
    await grid.moveTo(grid.active + by);
    redraw();
  };
  const steps = () => [
    button("Previous", step(-1), { look: "bare", symbol: "previous", key: "ArrowLeft" }),
    h("span.quiet", `${number(grid.active + 1)} of ${number(grid.rows.total)}`),
    button("Next", step(1), { look: "bare", symbol: "next", key: "ArrowRight" }),
  ];
  const redraw = open(review, () => grid.rows.loaded[grid.active], steps);
  return redraw;
}

/** Show the photo that a link names. Returns a function that redraws. */
export const viewOne = (review, id) =>
  open(
    review,
    async () => (await review.get("assignments", { id })).assignments[0],
    () => null,
  );

function open(review, current, steps) {
  const content = h(".viewer");
  const dialog = openDialog("Photo", content, "full");
  dialog.addEventListener("close", () => note({ image: null }));
  const redraw = latest(
    () => dialog.open && current(),
    (row) => {
      if (!row) return dialog.close();
      note({ image: row.id });
      const showFrame = () => content.firstChild.replaceWith(photo(review, row, { frame: true }));
      const frame = row.box && button("Show the whole frame", showFrame, { symbol: "enlarge" });
      const actions = h(".stack", frame, verdictButtons(review, [row]), publishButton(review, row));
      fill(content, photo(review, row), h(".stack", h(".steps", steps()), particulars(review, row), actions));
    },
  );
  redraw();
  return redraw;
}

function particulars(review, row) {
  const sureness = row.decided ? "decided" : row.confidence !== null && percent(row.confidence);
  const entries = [
    ["Verdict", facts(review.nameOf(row.kind, row.label), sureness)],
    [
      "Runner-up",
      row.runner_up && facts(review.nameOf(row.runner_up_kind, row.runner_up), percent(row.runner_up_confidence)),
    ],
    ["Filed under", filedAs(row)],
    ["File", row.path],
    ["Site", row.site],
    ["Event", row.event],
    ["Sharing", row.human && "Labelled human, so it stays out of all that is shared"],
    ...Object.entries(row.columns),
  ];
  return h(
    "dl.particulars",
    entries.map(([name, value]) => (value ? [h("dt", name), h("dd", value)] : null)),
  );
}
