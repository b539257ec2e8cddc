// A cluster's photos beside its nearest known class, and what can be decided about it as a whole.

import { again, go } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, facts, number, percent } from "../lib/format.js";
import { may } from "../lib/session.js";
import { bar, button, field, heading } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { gallery } from "../parts/gallery.js";
import { grain } from "../parts/grain.js";
import { likelyFirst, pick } from "../parts/picker.js";
import { examples, filedAs } from "../parts/pictures.js";

const SHOWN_FOLDERS = 5;

export async function view({ review, id, signal }) {
  const current = () => review.group("novel", id);
  if (!current()) throw new Problem(404, `There is no cluster ${id}. It may have been merged, folded or dismissed.`);
  // Before the listeners below, which are never called once the view is left.
  review.onChange(() => current() || leave(review.link([])), signal);
  const keep = (element, draw) => review.keep(element, () => draw(review, current()), signal);
  const [photos, title, nearest, folders] = await Promise.all([
    gallery(review, "assignments", { kind: "novel", label: id, order: "typical" }, signal),
    keep(h("div"), top),
    keep(h("section.stack"), nearestKnown),
    keep(h("section.stack"), origins),
  ]);
  const aside = h(
    "aside",
    { "aria-label": "About this cluster", tabindex: 0 },
    nearest,
    grain(review, id, signal),
    folders,
  );
  return h(".workbench", title, photos, aside);
}

function top(review, cluster) {
  const { clusters } = review;
  const step = (label, by, symbol, key) => {
    const other = clusters[clusters.indexOf(cluster) + by];
    return button(label, () => go(other.link()), { look: "bare", symbol, key, disabled: !other });
  };
  const lead = facts(
    cluster.named ? cluster.label : "Not named yet",
    cluster.events < cluster.size && count(cluster.events, "event"),
    cluster.sites && count(cluster.sites, "site"),
    `cohesion ${cluster.cohesion.toFixed(2)}`,
  );
  return heading(
    cluster.name,
    lead,
    may("review") && decisions(review, cluster),
    step("Previous cluster", -1, "previous", "K"),
    step("Next cluster", 1, "next", "J"),
  );
}

function decisions(review, cluster) {
  const { label } = cluster;
  const others = review.clusters.filter((other) => other !== cluster);
  const name = () => {
    const input = h("input", {
      name: "name",
      value: cluster.named && cluster.name,
      required: true,
      autocomplete: "off",
    });
    const hint = "Field apps get this name, and in the next round it is a known class.";
    ask(`Name ${label}`, field("Name", input, hint), "Save", (fields) =>
      review.decide("name", { cluster: label, name: fields.name.trim() }),
    );
  };
  const merge = async () => {
    const into = await pick(review, `Merge ${cluster.name} into`, others);
    if (into) await review.decide("merge", { clusters: [label], into: into.label }, () => leave(into.link()));
  };
  const fold = async () => {
    const likely = cluster.nearest_known.map((near) => review.group("known", near.label));
    const into = await pick(review, `${cluster.name} is really`, likelyFirst(likely, review.classes));
    if (into) await review.decide("fold", { cluster: label, into: into.label }, onward);
  };
  const onward = () => leave(others[review.clusters.indexOf(cluster)]?.link() ?? review.link([]));
  return [
    button(cluster.named ? "Rename" : "Name", name, {
      look: cluster.named ? "plain" : "primary",
      symbol: "name",
      key: "N",
    }),
    others.length > 0 && button("Merge", merge, { symbol: "merge", key: "G" }),
    review.classes.length > 0 && button("Fold into a class", fold, { symbol: "classes", key: "F" }),
    button("Dismiss", () => review.decide("dismiss", { cluster: label }, onward), { symbol: "remove", key: "D" }),
  ];
}

/** Go on from a cluster that is no more, at once, and so that the back button skips it. */
function leave(address) {
  history.replaceState(null, "", address);
  again();
}

function nearestKnown(review, cluster) {
  const neighbours = cluster.nearest_known.filter(({ label }) => review.group("known", label));
  if (!neighbours.length) return null;
  const shown = h(".stack");
  const show = ({ label }) => {
    const known = review.group("known", label);
    fill(
      shown,
      examples(review, known.typical, 6),
      h("a", { href: known.link() }, `All ${count(known.size, "image")} of ${label}`),
    );
  };
  const choice = (near, i) =>
    h(
      "label.neighbour",
      h("input", { type: "radio", name: "neighbour", checked: i === 0, onchange: () => show(near) }),
      h("span.clipped", near.label),
      h("small", `${percent(Math.max(near.likeness, 0))} alike`),
    );
  show(neighbours[0]);
  return [h("h2", "Nearest known class"), h("div", neighbours.map(choice)), shown];
}

function origins(_, { folders, size }) {
  const line = (folder) =>
    h("li", h("span.clipped", filedAs(folder)), h("span.amount", bar(folder.images / size), number(folder.images)));
  const more =
    folders.length > SHOWN_FOLDERS && h("small", `and ${count(folders.length - SHOWN_FOLDERS, "other folder")}`);
  return [h("h2", "Collectors filed them under"), h("ul.lines", folders.slice(0, SHOWN_FOLDERS).map(line)), more];
}
