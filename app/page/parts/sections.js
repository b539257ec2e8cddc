// The list of a job's views and clusters: a sidebar, or a row of tabs on a narrow screen.

import { here, link } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "./icons.js";
import { portrait } from "./pictures.js";

const sections = document.getElementById("sections");

export function drawSections(review) {
  if (!review) return fill(sections);
  const { corrections, unassigned } = review.waiting;
  const { parts } = here();
  const section = link(parts.slice(0, parts[2] === "clusters" ? 4 : 3));
  const entry = (href, symbol, label, size) => {
    const current = href === section && "page";
    const total = size > 0 && h("small", number(size));
    return h("li", h("a", { href, "aria-current": current }, symbol, h("span.clipped", label), total));
  };
  const view = (path, symbol, label, size) => entry(review.link(path), icon(symbol), label, size);
  fill(
    sections,
    h(
      "ul",
      view([], "overview", "Overview"),
      view(["corrections"], "corrections", "Corrections", corrections),
      view(["questions"], "question", "Questions"),
      view(["classes"], "classes", "Known classes", review.classes.length),
      view(["unassigned"], "unassigned", "Unassigned", unassigned),
      view(["unusual"], "unusual", "Unusual"),
      view(["history"], "history", "History"),
      view(["export"], "download", "Export"),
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
