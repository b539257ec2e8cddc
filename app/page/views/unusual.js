// The photos that their class or cluster explains least.

import { h } from "../lib/dom.js";
import { heading } from "../parts/controls.js";
import { gallery } from "../parts/gallery.js";

export const view = async ({ review, signal }) =>
  h(
    ".workbench",
    heading("Unusual", "The least like anything else come first. A new class may have a single photo."),
    await gallery(review, "unusual", {}, signal),
  );
