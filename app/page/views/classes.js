// The known classes, and the photos of one.

import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { empty, heading } from "../parts/controls.js";
import { gallery } from "../parts/gallery.js";
import { groupCard } from "../parts/pictures.js";

export const view = (context) => (context.id ? oneClass(context) : allClasses(context));

async function allClasses({ review, signal }) {
  const draw = () =>
    review.classes.length
      ? h(
          ".cards",
          review.classes.map((known) => groupCard(review, known)),
        )
      : empty("No known classes", "No photo of this collection came with a label.");
  const cards = await review.keep(h("div"), draw, signal);
  return h(".page", heading("Known classes", "As corrected, each with its most typical photos."), cards);
}

async function oneClass({ review, id, signal }) {
  const known = review.classes.find((each) => each.id === id);
  if (!known) throw new Problem(404, "This job has no such known class. Check the link.");
  const photos = await gallery(review, "assignments", { kind: "known", label: known.label, order: "typical" }, signal);
  return h(".workbench", heading(known.name, "A known class, as corrected."), photos);
}
