// The bar at the top: where you are, undo and refine, help, and your settings.

import { again } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { jobName } from "../lib/format.js";
import { caller, may, signOut } from "../lib/session.js";
import { button, field, select } from "./controls.js";
import { openDialog } from "./dialog.js";
import { showShortcuts } from "./shortcuts.js";

const THEMES = [
  ["", "As the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

export function drawTop(review) {
  fill(
    document.getElementById("top"),
    button("Skip to the content", () => document.getElementById("view").focus(), { look: "skip" }),
    h("a.brand", { href: "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "Novum"),
    review && h("span.crumb.clipped", jobName(review.job)),
    caller &&
      h(
        ".actions",
        review && may("review") && reviewButtons(review),
        button("Keyboard shortcuts", showShortcuts, { look: "bare", symbol: "keyboard", key: "?" }),
        button("Your settings", showSettings, { look: "bare", symbol: "person" }),
      ),
  );
}

function reviewButtons(review) {
  const { mine, refining } = review;
  return [
    button("Undo", () => review.undo(), { symbol: "undo", key: "Z", disabled: !mine.length }),
    review.hasFeatures &&
      button(refining ? "Refining…" : "Refine", () => review.refine(), {
        look: "primary",
        symbol: "refine",
        disabled: refining,
        title: "Run the method again, with the decisions as certain labels",
      }),
  ];
}

function showSettings() {
  const store = ({ target }) => {
    localStorage.setItem(target.name, target.value.trim());
    applyTheme();
  };
  const name = h("input", {
    name: "reviewer",
    value: localStorage.getItem("reviewer"),
    maxlength: 100,
    oninput: store,
  });
  const content = h(
    ".stack",
    h("p.quiet", `Signed in to the project ${caller.project}, with the key ${caller.name}.`),
    field("Your name", name, "It is recorded with your decisions."),
    field("Appearance", select({ name: "theme", onchange: store }, THEMES, localStorage.getItem("theme"))),
    h(
      ".actions",
      h("a", { href: "docs" }, "The API"),
      button("Sign out", () => signOut().then(again)),
    ),
  );
  openDialog("Your settings", content);
}
