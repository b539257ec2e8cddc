// A grid of a job's photos, with the bar that acts on those selected.

import { again, here, link, note } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { count, facts, number, percent } from "../lib/format.js";
import { button, empty, select } from "./controls.js";
import { Grid } from "./grid.js";
import { icon } from "./icons.js";
import { filedAs, thumbnail } from "./pictures.js";
import { Rows } from "./rows.js";
import { verdictButtons } from "./verdicts.js";
import { viewFrom, viewOne } from "./viewer.js";

const DOUBTFUL_BELOW = 0.9;
const ORDERS = [
  ["typical", "Typical first"],
  ["doubtful", "Doubtful first"],
  ["path", "By file name"],
];

/** The photos that the job's route `what` lists. With an `order` in the query, the reviewer may choose another. */
export async function gallery(review, what, query, signal) {
  const { order: chosen, given, image } = here().query;
  const order = query.order && (chosen ?? query.order);
  const rows = new Rows(review, what, { ...query, order, given_label: given }, signal);
  await rows.reach(1);
  const grid = new Grid(rows, "Photos", (row) => tile(review, row, !query.kind), signal);
  const [total, nothing, selection] = [h("span.quiet"), h("div"), h(".selection")];
  let redrawViewer = image && viewOne(review, image);

  const enlarge = () => {
    redrawViewer = viewFrom(review, grid);
  };
  const drawTotal = () => {
    const all = given && [` filed under ${given} · `, h("a", { href: link(here().parts) }, "Show all")];
    fill(total, count(rows.total, "image"), all);
    grid.element.hidden = !rows.total;
    fill(nothing, !rows.total && empty("No images", "There is nothing here to look at."));
  };
  grid.addEventListener("open", enlarge);
  grid.addEventListener("select", () => fill(selection, selectionBar(review, grid, enlarge)));
  const refresh = async () => {
    await grid.refresh();
    drawTotal();
    redrawViewer?.();
  };
  review.onChange(refresh, signal);
  drawTotal();
  return h(".gallery", h(".toolbar", total, tools(grid, order)), nothing, grid.element, selection);
}

function tile(review, row, mixed) {
  const name = review.nameOf(row.kind, row.label);
  const doubtful = !row.decided && row.kind !== "unassigned" && row.confidence < DOUBTFUL_BELOW;
  const caption = mixed ? name : row.corrected && `from ${filedAs(row)}`;
  return [
    thumbnail(review, row, facts(row.path, row.decided && "decided"), { urgent: true }),
    h("span.tick", icon("check")),
    row.decided && h("span.badge.decided", { "aria-hidden": true }, "Decided"),
    doubtful && h("span.badge", percent(row.confidence)),
    caption && h("span.caption.clipped", caption),
  ];
}

function tools(grid, order) {
  const reorder = ({ target }) => {
    note({ order: target.value });
    again();
  };
  const resize = (size) => {
    localStorage.setItem("tile", size);
    grid.element.style.setProperty("--tile", size);
    grid.draw();
  };
  const value = localStorage.getItem("tile") ?? 140;
  resize(value);
  const oninput = ({ target }) => resize(target.value);
  return h(
    ".actions",
    h("label.inline", "Size", h("input", { type: "range", min: 80, max: 260, step: 20, value, oninput })),
    order && select({ id: "order", "aria-label": "Order", onchange: reorder }, ORDERS, order),
    button("Select all", () => grid.selectAll()),
  );
}

function selectionBar(review, grid, enlarge) {
  const rows = [...grid.selected.values()];
  const clear = () => {
    grid.element.focus();
    grid.select(rows, false);
  };
  return (
    rows.length > 0 &&
    h(
      ".actions",
      { role: "group", "aria-label": "Selected photos" },
      h("b", `${number(rows.length)} selected`),
      verdictButtons(review, rows, clear),
      button("Enlarge", enlarge, { look: "bare", symbol: "enlarge" }),
      button("Clear the selection", clear, { look: "bare", symbol: "close", key: "Escape" }),
    )
  );
}
