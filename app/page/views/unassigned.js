// The photos that fit nothing.

import { h } from "../lib/dom.js";
import { heading } from "../parts/controls.js";
import { gallery } from "../parts/gallery.js";

export const view = async ({ review, signal }) =>
  h(
    ".workbench",
    heading("Unassigned", "These fit no class and no cluster. They get another chance in the next round."),
    await gallery(review, "assignments", { kind: "unassigned" }, signal),
  );
