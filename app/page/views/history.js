// Every decision, with who took it and when.

import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button, empty, heading, table } from "../parts/controls.js";
import { gallery } from "../parts/gallery.js";

const PAGE = 100;

export const view = (context) => (context.id ? decidedImages(context) : log(context));

const decidedImages = async ({ review, id, signal }) =>
  h(
    ".workbench",
    heading(`Decision ${id}`, "The images that it was about, where they are now."),
    await gallery(review, "assignments", { decision: id }, signal),
  );

async function log({ review, query, signal }) {
  const summary = ({ id, images, summary }) =>
    images ? h("a", { href: review.link(["history", id]) }, summary) : summary;
  const line = (decision) => [
    decision.undone_at ? h("s", decision.summary) : summary(decision),
    decision.by,
    when(decision.at),
    decision.undone_at
      ? h("small", `Undone by ${decision.undone_by}`)
      : may("review") && button("Undo", () => review.undo(decision), { symbol: "undo" }),
  ];
  const draw = async () => {
    const { decisions, next } = await review.get("decisions", { after: query.after, limit: PAGE }, signal);
    if (!decisions.length) return empty("No decisions yet", "Name a cluster, or go through the corrections.");
    return [
      h(".card", table(["Decision", "By", "When", h("span.unseen", "Undo")], decisions.map(line))),
      next && h("a", { href: review.link(["history"], { after: next }) }, "Older decisions"),
    ];
  };
  const lead = "Decisions are kept apart from the method’s answer, and each can be undone.";
  return h(".page", heading("History", lead), await review.keep(h(".stack"), draw, signal));
}
