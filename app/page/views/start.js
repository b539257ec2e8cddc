// See how an upload will be read, choose the options, and start the job.

import { go, link } from "../lib/address.js";
import { get, send, withQuery } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { facts, jobName, sentence, when } from "../lib/format.js";
import { discard } from "../lib/tus.js";
import { button, card, field, folded, form, heading, notice, select } from "../parts/controls.js";
import { reading } from "../parts/reading.js";

const READING = ["pile", "image_column", "label_column", "site_column", "event_column", "boxes"];
const FIRST = ["novel_classes"];

export async function startView({ query, signal }) {
  const [{ methods }, { jobs }] = await Promise.all([get("methods"), get("jobs", { status: "succeeded" }, signal)]);
  const source = query.upload ? `uploads/${encodeURIComponent(query.upload)}` : "inbox";
  const report = h(".stack", h("progress", { "aria-label": "Reading" }), h("p.quiet", "Reading the photos…"));
  const readingOptions = h(
    ".fields",
    { onchange: () => reread() },
    READING.map((name) => option(name, methods[0].options[name])),
  );

  const reread = latest(
    async () => {
      const given = Object.fromEntries(new FormData(whole));
      report.ariaBusy = "true";
      const choices = Object.fromEntries([...READING, "parent"].map((name) => [name, given[name]]));
      return get(`${source}/report`, choices, signal).then(reading, (error) => notice(error.message, "failed"));
    },
    (content) => {
      report.ariaBusy = null;
      fill(report, content);
    },
  );
  const start = async (options) => {
    const job = await send("POST", withQuery("jobs", { upload: query.upload, inbox: query.inbox, ...options }));
    location.replace(link(["jobs", job.id]));
  };
  const giveUp = () => discard(query.upload).then(() => go(link(["new"], { parent: query.parent })));

  const whole = form(
    start,
    card("How it will be read", report, folded("Read it differently", readingOptions)),
    card("What to look for", methodFields(methods, parentField(jobs, query.parent, reread))),
    h(".actions", query.upload && button("Discard the upload", giveUp), h("button.primary", "Start the job")),
  );
  reread();
  return h(
    ".page.narrow",
    heading(query.name ?? (query.upload ? "New job" : "The inbox"), "Check the reading, then start."),
    whole,
  );
}

function parentField(jobs, chosen, onchange) {
  const choices = [["", "None"], ...jobs.map((job) => [job.id, facts(jobName(job), job.name && when(job.created_at))])];
  const hint = "Its named clusters become known classes, and its photos need no new upload.";
  return jobs.length > 0 && field("Earlier round", select({ name: "parent", onchange }, choices, chosen), hint);
}

function methodFields(methods, parent) {
  const [summary, first, rest] = [h("span"), h(".contents"), h(".fields")];
  const draw = () => {
    const method = methods.find(({ name }) => name === chooser.value);
    const options = Object.entries(method.options).filter(([name]) => ![...READING, "method"].includes(name));
    const fields = (wanted) =>
      options.filter(([name]) => FIRST.includes(name) === wanted).map((each) => option(...each));
    summary.textContent = method.summary;
    if (!first.childElementCount) fill(first, fields(true));
    fill(rest, fields(false));
  };
  const chooser = select(
    { name: "method", onchange: draw },
    methods.map(({ name }) => [name, name]),
  );
  draw();
  return [h(".fields", first, parent, field("Method", chooser, summary)), folded("More options", rest)];
}

/** A field from an option's JSON schema. Left empty, the option keeps its default. */
function option(name, schema) {
  const {
    type,
    minimum,
    maximum,
    enum: values = type === "boolean" && ["true", "false"],
  } = schema.anyOf?.[0] ?? schema;
  const numeric = ["integer", "number"].includes(type) && {
    type: "number",
    step: type === "number" && "any",
    min: minimum,
    max: maximum,
  };
  const control = values
    ? select({ name }, [["", facts("Default", schema.default)], ...values.map((value) => [value, value])])
    : h("input", { name, placeholder: schema.default ?? "Automatic", ...numeric });
  return field(sentence(name), control, withCode(schema.description));
}

const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
