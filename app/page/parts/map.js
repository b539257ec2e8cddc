// The map of a collection. The sidebar leads to the same places without a pointer.

import { go } from "../lib/address.js";
import { fill, h, svg } from "../lib/dom.js";
import { thumbnail } from "./pictures.js";

const [WIDTH, HEIGHT, MARGIN] = [720, 440, 22];
const REACH = 18;
const [LETTER, LINE, LONGEST_LABEL] = [6.6, 14, 20];

export function map(review, given) {
  const points = fitted(given);
  const islands = [...Map.groupBy(points, ({ kind, label }) => `${kind} ${label}`).values()];
  const dot = Math.min(Math.max(200 / Math.sqrt(points.length), 3.6), 9);
  const peek = h(".peek", { hidden: true });
  let near = null;

  const locate = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const distance = ({ x, y }) => Math.hypot(x - at.x, y - at.y);
    const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]);
    return nearest && distance(nearest) < REACH ? nearest : null;
  };
  const show = (point) => {
    if (point === near) return;
    near = point;
    peek.hidden = !point;
    if (!point) return;
    Object.assign(peek.style, { left: `${(100 * point.x) / WIDTH}%`, top: `${(100 * point.y) / HEIGHT}%` });
    fill(peek, thumbnail(review, point), h("small.clipped", review.nameOf(point.kind, point.label)));
  };
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "A dot for each image, gathered by class and cluster. Groups that look alike lie side by side.",
      style: { "--dot": dot },
      onpointermove: (event) => show(locate(event)),
      onpointerleave: () => show(null),
      onclick: (event) => {
        const point = locate(event);
        if (point) go(review.linkTo(point.kind, point.label));
      },
    },
    islands.map((island) => dots(review, island)),
    labels(review, islands),
  );
  const key = (kind, text) => h("span", h(`i.dot.${kind}`), text);
  return [
    h(".map", picture, peek),
    h(
      "p.legend",
      key("novel", "New"),
      key("known", "Known"),
      key("unassigned", "Unassigned"),
      h("span", "Look-alikes lie side by side"),
    ),
  ];
}

function fitted(points) {
  const extent = (axis) => Math.max(...points.map((point) => Math.abs(point[axis])), 1e-6);
  const scale = Math.min((WIDTH / 2 - MARGIN) / extent("x"), (HEIGHT / 2 - MARGIN) / extent("y"));
  return points.map((point) => ({ ...point, x: WIDTH / 2 + scale * point.x, y: HEIGHT / 2 + scale * point.y }));
}

/** One path of round-capped strokes with no length, which is far lighter than an element for each dot. */
function dots(review, island) {
  const [{ kind, label }] = island;
  const d = island.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("");
  const style = { "--hue": review.group(kind, label)?.hue ?? 0 };
  return svg(`g.${kind}`, { style }, svg("path.shore", { d }), svg("path", { d }));
}

/** Name the clusters first, then the larger classes, wherever no name lies yet. */
function labels(review, islands) {
  const rank = (island) => (island[0].kind === "novel" ? Infinity : island.length);
  const placed = [];
  return islands
    .toSorted((a, b) => rank(b) - rank(a) || b.length - a.length)
    .map((island) => {
      const [{ kind, label }] = island;
      const name = review.nameOf(kind, label);
      const text = name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
      const median = (axis) => island.map((point) => point[axis]).sort((a, b) => a - b)[island.length >> 1];
      const half = (text.length * LETTER) / 2;
      const [x, y] = [Math.min(Math.max(median("x"), half), WIDTH - half), median("y")];
      if (placed.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < LINE))
        return null;
      placed.push({ x, y, half });
      return svg(`text.${kind}`, { x, y }, text);
    });
}
