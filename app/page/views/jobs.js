// The project's jobs, newest first.

import { link } from "../lib/address.js";
import { get, pause, underWay } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { facts, jobName, percent, when } from "../lib/format.js";
import { may } from "../lib/session.js";
import { empty, heading } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { deleteButton } from "../parts/job.js";

const PAGE = 30;
const STATES = { queued: "Waiting", running: "Running", succeeded: "Ready", failed: "Failed", cancelled: "Cancelled" };

export async function view({ query, signal }) {
  const list = h(".stack");
  const start = () => may("submit") && h("a.primary", { href: "#/new" }, icon("add"), "New job");
  const draw = async () => {
    const { jobs, next } = await get("jobs", { after: query.after, limit: PAGE }, signal);
    fill(
      list,
      jobs.length
        ? h("ul.jobs.card", jobs.map(entry))
        : empty("No jobs yet", "Start with an archive of photos.", start()),
      next && h("a", { href: link(["jobs"], { after: next }) }, "Older jobs"),
    );
    if (jobs.some(underWay)) pause(2, signal).then(draw);
  };
  await draw();
  return h(".page.narrow", heading("Jobs", "Each is one look at a collection of photos.", start()), list);
}

function entry(job) {
  const about = facts(when(job.created_at), job.options.method, job.parent_id && "continues an earlier round");
  return h(
    "li",
    h("a", { href: link(["jobs", job.id]) }, h("b.clipped", jobName(job)), h("small", about)),
    h(`span.status.${job.status}`, facts(STATES[job.status], job.status === "running" && percent(job.progress))),
    deleteButton(job, "bare"),
  );
}
