// Line icons on a grid of 20 by 20.

import { svg } from "../lib/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  overview: "M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z",
  corrections: "M3 7h13l-3-3M17 13H4l3 3",
  question: `${ring(10, 10, 7.5)}M7.8 8a2.2 2.2 0 1 1 3.2 2c-.7.4-1 .8-1 1.5M10 14v.1`,
  classes: "M10 5.5C8 4 5 4 3 4.5v11c2-.5 5-.5 7 1 2-1.5 5-1.5 7-1v-11C15 4 12 4 10 5.5v11",
  unassigned: "M3 6V3h3M14 3h3v3M17 14v3h-3M6 17H3v-3M10 10v.1",
  unusual: "M10 2.5l2 5.5 5.5 2-5.5 2-2 5.5-2-5.5-5.5-2L8 8z",
  history: `${ring(10, 10, 7.5)}M10 6v4l3 2`,
  download: "M10 3v10M6 9l4 4 4-4M3 14v3h14v-3",
  upload: "M10 13V3M6 7l4-4 4 4M3 14v3h14v-3",
  undo: "M7 4L3 8l4 4M3 8h9a4 4 0 0 1 0 8H9",
  refine: "M16 8A6.3 6.3 0 0 0 4.5 6.5M4 12a6.3 6.3 0 0 0 11.5 1.5M16.5 4v4h-4M3.5 16v-4h4",
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  previous: "M12 4l-6 6 6 6",
  next: "M8 4l6 6-6 6",
  name: "M3 17l1-4 9.5-9.5 3 3L7 16zM11.5 5.5l3 3",
  merge: "M3 5h3l5 5h6M3 15h3l5-5M14 7l3 3-3 3",
  split: "M3 10h5l5-5h4M8 10l5 5h4",
  move: "M3 10h13M12 6l4 4-4 4",
  remove: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 11h7.6l.7-11",
  enlarge: "M12 3h5v5M17 3l-5.5 5.5M8 17H3v-5M3 17l5.5-5.5",
  person: `${ring(10, 7, 3.2)}M3.5 17a6.5 5 0 0 1 13 0`,
  keyboard: "M2 5h16v10H2zM5.5 8.5h.1M8.5 8.5h.1M11.5 8.5h.1M14.5 8.5h.1M7 12h6",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  add: "M10 4v12M4 10h12",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
