// The photos that no class or cluster explains well.

import { h } from "../lib/dom.js";
import { heading } from "../parts/controls.js";
import { gallery } from "../parts/gallery.js";

export const unassignedView = async ({ review, signal }) =>
  h(
    ".workbench",
    heading("Unassigned", "These fit no class and no cluster. They get another chance in the next round."),
    await gallery(review, "assignments", { kind: "unassigned" }, signal),
  );

export const unusualView = async ({ review, signal }) =>
  h(
    ".workbench",
    heading("Unusual", "The least like anything else come first. A new class may have a single photo."),
    await gallery(review, "unusual", {}, signal),
  );
