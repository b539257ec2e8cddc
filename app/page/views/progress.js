// A job that has no result: how far it is, or why it ended.

import { again } from "../lib/address.js";
import { pause, underWay } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration, facts, jobName, percent, when } from "../lib/format.js";
import { heading, notice } from "../parts/controls.js";
import { cancelButton, deleteButton } from "../parts/job.js";

// Methods differ in the order of the stages within a step.
const STEPS = {
  "Read the files": ["read"],
  "Look at each photo": ["prepare", "pretrain"],
  "Weigh the labels, and group what is new": ["fit", "extract", "cluster"],
  "Sum up": ["report"],
};
const RECONNECT_SECONDS = 3;

export function view({ job, signal }) {
  const top = heading(
    jobName(job),
    facts(when(job.created_at), job.options.method),
    underWay(job) ? cancelButton(job) : deleteButton(job),
  );
  if (!underWay(job)) {
    const reason = job.error ? notice(job.error, "failed") : notice("This job was cancelled.");
    const start = sessionStorage.getItem(`start of ${job.id}`);
    const onward = h("a", { href: start ?? "#/new" }, start ? "Start again with other options" : "Start another job");
    return h(".page.narrow", top, reason, warnings(job), onward);
  }
  const state = h(".stack", progress(job));
  follow(job, (now) => (underWay(now) ? fill(state, progress(now)) : again()), signal);
  return h(".page.narrow", top, state, h("p.quiet", "You may close this page. The job goes on."));
}

function follow(job, show, signal) {
  const events = new EventSource(`jobs/${job.id}/events`);
  signal.addEventListener("abort", () => events.close());
  events.onmessage = ({ data }) => show(JSON.parse(data));
  // The browser reconnects by itself, but not after a refusal. Drawing the view anew shows the reason.
  events.onerror = () => events.readyState === EventSource.CLOSED && pause(RECONNECT_SECONDS, signal).then(again);
}

const warnings = (job) => job.warnings.map((warning) => notice(warning));

function progress(job) {
  const reached = Object.values(STEPS).findIndex((stages) => stages.includes(job.stage));
  const step = (name, i) => h(i < reached ? "li.done" : "li", { "aria-current": i === reached && "step" }, name);
  const left = job.seconds_left === null ? "Estimating the time left…" : `About ${duration(job.seconds_left)} left`;
  const waiting = job.waiting_for ?? (job.status === "queued" && "Waiting for a worker");
  return [
    h(
      ".card.progress",
      h(".toolbar", h("b", percent(job.progress)), h("span.quiet", waiting || left)),
      h("progress", { value: job.progress, "aria-label": "Progress" }),
      h("ol.stages", Object.keys(STEPS).map(step)),
    ),
    warnings(job),
  ];
}
