// How a source is read: the report that `novum inspect` prints.

import { h } from "../lib/dom.js";
import { count, facts, number } from "../lib/format.js";
import { figure, folded, foldedAfter, notice, table } from "./controls.js";

const SHOWN_CLASSES = 24;

export const reading = (report) => [
  report.problem && notice(report.problem, "failed"),
  h(
    ".figures",
    figure(number(report.images), "images"),
    figure(number(Object.keys(report.classes).length), "known classes"),
    figure(number(report.pile), "in the pile"),
    figure(number(report.unlabelled), "unlabelled"),
  ),
  report.warnings.map((warning) => notice(warning)),
  particulars(report),
  skippedFiles(report.skipped.examples, report.skipped.count),
];

export function particulars(report) {
  const classes = Object.entries({ ...report.classes, ...report.label_sets });
  const chips = (entries) =>
    h(
      "ul.chips",
      entries.map(([name, images]) => h("li", name, h("small", number(images)))),
    );
  const some = (value, ...words) => value > 0 && count(value, ...words);
  const respelled = Object.entries(report.read_as).map(([label, names]) => [label, names.join(", ")]);
  return [
    h(
      "p.quiet",
      facts(
        `Layout: ${report.layout}`,
        some(report.boxes, "box", "boxes"),
        some(report.sites, "site"),
        some(report.events, "event"),
        some(report.human, "photo of people", "photos of people"),
      ),
    ),
    report.tables.map(aboutTable),
    foldedAfter(SHOWN_CLASSES, classes, chips),
    respelled.length > 0 &&
      folded(`${count(respelled.length, "label")} read another way`, table(["Label", "Read as"], respelled)),
  ];
}

function aboutTable({ name, rows, image_columns, label_column, site_column, event_column }) {
  const columns = { images: image_columns.join(", "), labels: label_column, sites: site_column, events: event_column };
  const found = Object.entries(columns).map(([what, column]) => column && `${what} in “${column}”`);
  return h("p.quiet", `${name}: ${facts(count(rows, "row"), ...found)}`);
}

export const skippedFiles = (rows, total) =>
  total > 0 &&
  folded(
    count(total, "skipped file"),
    table(
      ["File", "Why"],
      rows.map(({ path, reason }) => [path, reason]),
    ),
    total > rows.length && h("p.quiet", `These are the first ${rows.length}. The table of assignments has them all.`),
  );
