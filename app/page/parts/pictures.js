// Photos of a job, alone and in small sets.

import { request, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** Unless it is `urgent`, it waits until it is near the screen, and behind those that are. */
export function thumbnail(review, { id }, alt = "", { urgent } = {}) {
  const when = urgent ? { fetchpriority: "high" } : { fetchpriority: "low", loading: "lazy" };
  return h("img.thumbnail", { ...when, alt, draggable: "false", src: review.path("images", id, "thumbnail") });
}

/** The larger view. The thumbnail, which the browser has already, stands in until it comes. */
export function photo(review, { id, path }, { frame } = {}) {
  const src = withQuery(review.path("images", id, "photo"), { frame });
  const style = { "background-image": `url("${review.path("images", id, "thumbnail")}")` };
  const onload = ({ target }) => target.style.removeProperty("background-image");
  // An image element hides why it failed. Asking again shows the service's reason.
  const onerror = () => request("GET", src);
  return h("img.photo", { src, alt: path, style, onload, onerror });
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
    h("b", group.kind === "novel" && h("i.dot", { style: { "--hue": group.hue } }), group.name),
    h("small.clipped", count(group.size, "image")),
    note && h("small.clipped", note),
  );

export const filedAs = ({ filed_as, given_label }) =>
  ({ known: given_label, novel: "the pile", unlabelled: "unlabelled" })[filed_as];
