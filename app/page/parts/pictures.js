// Photos of a job, alone and in small sets.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

export const thumbnail = (review, { id }, alt = "") =>
  h("img.thumbnail", { loading: "lazy", alt, draggable: "false", src: review.path("images", id, "thumbnail") });

/** The larger view. The thumbnail, which the browser has already, stands in until it comes. */
export function photo(review, { id, path }) {
  const style = { "background-image": `url("${review.path("images", id, "thumbnail")}")` };
  return h("img.photo", { src: review.path("images", id, "photo"), alt: path, style });
}

export const examples = (review, rows, most, look = "examples") =>
  h(
    `.${look}`,
    rows.slice(0, most).map((row) => thumbnail(review, row)),
  );

export const portrait = (review, group) => examples(review, group.typical, 1, "portrait");

export const groupCard = (review, group, note) =>
  h(
    "a.group-card",
    { href: group.link() },
    examples(review, group.typical, 4, "mosaic"),
    h("b.clipped", group.kind === "novel" && h("i.dot", { style: { "--hue": group.hue } }), group.name),
    h("small.clipped", count(group.size, "image")),
    note && h("small.clipped", note),
  );

export const filedAs = ({ filed_as, given_label }) =>
  ({ known: given_label, novel: "the pile", unlabelled: "unlabelled" })[filed_as];
