// A slider along the tree: the parts that a cluster would fall into, or the clusters that it would join.

import { on } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button } from "./controls.js";
import { examples } from "./pictures.js";

const [MOST_FINER, MOST_COARSER] = [5, 3];
const SHOWN = 4;

export function grain(review, label, signal) {
  const section = h("section.stack");
  const draw = latest(
    async () => levelsOf(await review.get("tree", {}, signal).catch(on(409, null)), label),
    ({ coarser, finer }) =>
      fill(section, coarser.length + finer.length > 0 && control(review, label, coarser, finer, signal)),
  );
  review.onChange(draw, signal);
  draw();
  return section;
}

/**
 * Replay the tree's merges, and note each that touches the cluster.
 * `finer` holds its leaves in two parts, three and so on. `coarser` holds ever more clusters that it would join.
 */
function levelsOf(tree, label) {
  const [finer, coarser] = [[], []];
  if (!tree) return { finer, coarser };
  const owner = (leaf) => tree.leaves[leaf].cluster;
  const own = (leaves) => leaves.filter((leaf) => owner(leaf) === label);
  const nodes = new Map(tree.leaves.map((_, leaf) => [leaf, [leaf]]));
  tree.merges.forEach((pair, step) => {
    const sides = pair.map((node) => nodes.get(node));
    const touching = sides.filter((leaves) => own(leaves).length).length;
    if (touching === 2) finer.unshift([...nodes.values()].map(own).filter((leaves) => leaves.length));
    const others = [...new Set(sides.flat().map(owner))].filter((other) => other && other !== label);
    if (touching && others.length > (coarser.at(-1)?.length ?? 0)) coarser.push(others);
    pair.forEach((node) => nodes.delete(node));
    nodes.set(tree.leaves.length + step, sides.flat());
  });
  return { finer: finer.slice(0, MOST_FINER), coarser: coarser.slice(0, MOST_COARSER) };
}

function control(review, label, coarser, finer, signal) {
  const preview = h(".stack");
  const show = latest(
    (level) => {
      if (level < 0) return joined(review, label, coarser[-level - 1]);
      if (level > 0) return parts(review, label, finer[level - 1], signal);
      return h("small", "Slide to see what it would join, or fall into.");
    },
    (content) => fill(preview, content),
  );
  const oninput = ({ target }) => show(target.valueAsNumber);
  const slider = h("input", {
    type: "range",
    min: -coarser.length,
    max: finer.length,
    value: 0,
    "aria-label": "Coarser or finer",
    oninput,
  });
  show(0);
  return [h("h2", "Coarser or finer"), h(".slider", h("small", "Coarser"), slider, h("small", "Finer")), preview];
}

const part = (review, title, rows, action) =>
  h(".part", h(".toolbar", title, action), examples(review, rows, SHOWN, "strip"));

function joined(review, label, labels) {
  const others = labels.map((other) => review.group("novel", other)).filter(Boolean);
  const merge = (other) => () => review.decide("merge", { clusters: [other.label], into: label });
  return others.map((other) =>
    part(
      review,
      h("a.clipped", { href: other.link() }, other.name),
      other.typical,
      may("review") && button("Merge in", merge(other)),
    ),
  );
}

async function parts(review, label, groups, signal) {
  const draw = async (leaves) => {
    const query = { kind: "novel", label, leaf: leaves, order: "typical", limit: SHOWN };
    const { assignments, total } = await review.get("assignments", query, signal);
    const split = may("review") && button("Split off", () => review.decide("split", { cluster: label, leaves }));
    return total > 0 && part(review, h("span", count(total, "image")), assignments, split);
  };
  return Promise.all(groups.map(draw));
}
