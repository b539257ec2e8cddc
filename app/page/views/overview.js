// What a job found.

import { link } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { count, facts, jobName, number, when } from "../lib/format.js";
import { may } from "../lib/session.js";
import { bar, card, empty, figure, folded, heading, notice, table } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { deleteButton } from "../parts/job.js";
import { map } from "../parts/map.js";
import { groupCard } from "../parts/pictures.js";
import { particulars, skippedFiles } from "../parts/reading.js";

const SHOWN_CONFUSIONS = 8;
const SHOWN_SKIPPED = 100;

export async function overviewView({ review, signal }) {
  const { job } = review;
  const [report, skipped] = await Promise.all([
    review.get("report", {}, signal),
    review.get("assignments", { kind: "skipped", limit: SHOWN_SKIPPED }, signal),
  ]);
  const draw = async () => {
    const [metrics, { points }] = await Promise.all([review.get("metrics", {}, signal), review.get("map", {}, signal)]);
    return [
      headlines(review, metrics),
      h(".split", card("Map of the collection", map(review, points)), confusions(review, metrics)),
      clusters(review),
    ];
  };
  const earlier = job.parent_id && h("a", { href: link(["jobs", job.parent_id]) }, "Earlier round");
  const next = may("submit") && h("a.plain", { href: link(["new"], { parent: job.id }) }, icon("add"), "Next round");
  const lead = facts(count(report.images, "image"), when(job.created_at), job.options.method);
  return h(
    ".page",
    heading(jobName(job), lead, earlier, next, deleteButton(job, "bare")),
    job.warnings.map((warning) => notice(warning)),
    await review.keep(h(".stack.loose"), draw, signal),
    card("How it was read", particulars(report), skippedFiles(skipped.assignments, skipped.total)),
  );
}

function headlines(review, metrics) {
  const { low, high } = metrics.count ?? {};
  const found = review.clusters.length;
  return h(
    ".figures.raised",
    figure(number(found), facts(found === 1 ? "new class" : "new classes", low < high && `likely ${low} to ${high}`)),
    figure(
      number(review.clusters.filter((cluster) => cluster.named).length),
      "of them named",
      review.clusters.find((cluster) => !cluster.named)?.link(),
    ),
    figure(number(metrics.corrections), "labels that seem wrong", review.link(["corrections"])),
    figure(number(metrics.files.unassigned ?? 0), "images that fit nothing", review.link(["unassigned"])),
  );
}

function clusters(review) {
  if (!review.clusters.length) {
    const unusual = h("a", { href: review.link(["unusual"]) }, "See the most unusual images");
    return empty("No new class", "A class with only a photo or two forms no cluster.", unusual);
  }
  const like = ({ nearest_known: [nearest] }) => nearest && `like ${nearest.label}`;
  return h(
    "section.stack",
    h("h2", "New classes"),
    h(
      ".cards",
      review.clusters.map((each) => groupCard(review, each, like(each))),
    ),
  );
}

function confusions(review, { confusions: found }) {
  if (!found?.length) return null;
  const line = ({ kind, label, given_label: given, images }) => [
    h("a", { href: review.linkTo(kind, label, { given }) }, review.nameOf(kind, label)),
    given === "novel" ? h("i", "the pile") : given,
    h("span.amount", bar(images / found[0].images), number(images)),
  ];
  const list = (entries) => table(["Really", "Filed under", "Images"], entries.map(line));
  const rest = found.slice(SHOWN_CONFUSIONS);
  return card(
    "Collectors’ confusions",
    list(found.slice(0, SHOWN_CONFUSIONS)),
    rest.length > 0 && folded(`${rest.length} more`, list(rest)),
  );
}
