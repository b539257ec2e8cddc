// What a job found.

import { link } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { count, facts, jobName, number, when } from "../lib/format.js";
import { may } from "../lib/session.js";
import { bar, card, empty, figure, foldedAfter, heading, notice, table } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { deleteButton } from "../parts/job.js";
import { map } from "../parts/map.js";
import { groupCard } from "../parts/pictures.js";
import { particulars, skippedFiles } from "../parts/reading.js";

const SHOWN_CLUSTERS = 12;
const SHOWN_CONFUSIONS = 10;
const SHOWN_SKIPPED = 100;

export async function view({ review, signal }) {
  const { job } = review;
  const [report, all, skipped] = await Promise.all([
    review.get("report", {}, signal),
    review.get("assignments", { limit: 1 }, signal),
    review.get("assignments", { kind: "skipped", limit: SHOWN_SKIPPED }, signal),
  ]);
  const atlas = h(".atlas");
  // The map takes longest, so the rest does not wait for it.
  review.keep(atlas, async () => map(review, (await review.get("map", {}, signal)).points), signal);
  const draw = async () => {
    const metrics = await review.get("metrics", {}, signal);
    return [
      headlines(review, metrics),
      clusters(review),
      h(".split", card("Map of the collection", atlas), confusions(review, metrics)),
    ];
  };
  const earlier = job.parent_id && h("a", { href: link(["jobs", job.parent_id]) }, "Earlier round");
  const next =
    may("submit") &&
    review.hasFeatures &&
    h("a.plain", { href: link(["new"], { parent: job.id }) }, icon("add"), "Next round");
  const lead = facts(count(all.total - skipped.total, "image"), when(job.created_at), job.options.method);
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
  const unnamed = review.clusters.filter(({ named }) => !named);
  return h(
    ".figures.raised",
    figure(number(found), facts(found === 1 ? "new class" : "new classes", low < high && `likely ${low} to ${high}`)),
    figure(number(unnamed.length), "still to name", unnamed[0]?.link()),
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
  const cards = (some) =>
    h(
      ".cards",
      some.map((cluster) => groupCard(review, cluster, like(cluster))),
    );
  return h("section.stack", h("h2", "New classes"), foldedAfter(SHOWN_CLUSTERS, review.clusters, cards));
}

function confusions(review, metrics) {
  // They are of the last run, so some may be about a cluster that is no more.
  const found = (metrics.confusions ?? []).filter(({ kind, label }) => review.group(kind, label));
  if (!found.length) return null;
  const line = ({ kind, label, given_label: given, images }) => [
    h("a", { href: review.linkTo(kind, label, { given }) }, review.nameOf(kind, label)),
    given === "novel" ? h("i", "the pile") : given,
    h("span.amount", bar(images / found[0].images), number(images)),
  ];
  const list = (entries) => table(["Really", "Filed under", "Images"], entries.map(line));
  return card("Collectors’ confusions", foldedAfter(SHOWN_CONFUSIONS, found, list));
}
