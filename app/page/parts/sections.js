// The list of a job's views and clusters: a sidebar, or a row of tabs on a narrow screen.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "./icons.js";
import { portrait } from "./pictures.js";

const sections = document.getElementById("sections");

export function drawSections(review) {
  if (!review) return fill(sections);
  const { corrections, unassigned } = review.waiting;
  const entry = (href, symbol, label, size) => {
    const current = location.hash.split("?")[0] === href && "page";
    const total = size > 0 && h("small", number(size));
    return h("li", h("a", { href, "aria-current": current }, symbol, h("span.clipped", label), total));
  };
  const view = (name, symbol, label, size) => entry(review.link(name ? [name] : []), icon(symbol), label, size);
  fill(
    sections,
    h(
      "ul",
      view("", "overview", "Overview"),
      view("corrections", "corrections", "Corrections", corrections),
      view("questions", "question", "Questions"),
      view("classes", "classes", "Known classes", review.classes.length),
      view("unassigned", "unassigned", "Unassigned", unassigned),
      view("unusual", "unusual", "Unusual"),
      view("history", "history", "History"),
      view("export", "download", "Export and publish"),
    ),
    review.clusters.length > 0 &&
      h(
        ".clusters",
        h("h2", "Clusters"),
        h(
          "ul",
          review.clusters.map((each) => entry(each.link(), portrait(review, each), each.name, each.size)),
        ),
      ),
  );
}
