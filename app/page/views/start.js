// See how an upload will be read, choose the options, and start the job.

import { go, link } from "../lib/address.js";
import { get, request, withQuery } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { count, facts, jobName, sentence, when } from "../lib/format.js";
import { discard } from "../lib/tus.js";
import { button, card, field, folded, form, heading, notice, select } from "../parts/controls.js";
import { reading } from "../parts/reading.js";

const READING = ["pile", "image_column", "label_column", "site_column", "event_column", "boxes"];

export async function view({ query, signal }) {
  const { upload, inbox } = query;
  const [{ methods }, { jobs }] = await Promise.all([get("methods"), get("jobs", { status: "succeeded" }, signal)]);
  const source = await (upload ? uploadSource(upload, methods[0].options, signal) : inboxSource(signal));
  const attempt = Math.random().toString(36).slice(2);

  const start = async (options) => {
    const headers = { "Idempotency-Key": attempt };
    const job = await (await request("POST", withQuery("jobs", { upload, inbox, ...options }), { headers })).json();
    sessionStorage.setItem(`start of ${job.id}`, location.hash);
    location.replace(link(["jobs", job.id]));
  };
  const giveUp = () => discard(upload).then(() => go(link(["new"], { parent: query.parent })));
  const whole = form(
    start,
    source.card,
    card("What to look for", methodFields(methods, jobs, query.parent)),
    h(".actions", upload && button("Discard the upload", giveUp), h("button.primary", "Start the job")),
  );
  const reread = () => source.read?.(Object.fromEntries(new FormData(whole)));
  whole.addEventListener("change", ({ target }) => [...READING, "parent"].includes(target.name) && reread());
  reread();
  return h(".page.narrow", heading(source.name, "Nothing runs until you start the job."), whole);
}

async function uploadSource(id, schemas, signal) {
  const path = `uploads/${encodeURIComponent(id)}`;
  const report = h(".stack", h("progress", { "aria-label": "Reading the photos" }));
  const read = latest(
    (given) => {
      const choices = Object.fromEntries([...READING, "parent"].map((name) => [name, given[name]]));
      report.ariaBusy = "true";
      return get(`${path}/report`, choices, signal).then(reading, (error) => notice(error.message, "failed"));
    },
    (content) => {
      report.ariaBusy = null;
      fill(report, content);
    },
  );
  const options = h(
    ".fields",
    READING.map((name) => option(name, schemas[name])),
  );
  const { name } = await get(path, {}, signal);
  return {
    name: name ?? "New job",
    read,
    card: card("How it will be read", report, folded("Read it differently", options)),
  };
}

async function inboxSource(signal) {
  const { total } = await get("inbox", { limit: 1 }, signal);
  return {
    name: "The inbox",
    card: card("From field apps", h("p", `The inbox holds ${count(total, "observation")}.`)),
  };
}

function methodFields(methods, jobs, parent) {
  const [summary, more] = [h("span"), h(".fields")];
  const drawOptions = () => {
    const method = methods.find(({ name }) => name === chooser.value);
    const shownElsewhere = [...READING, "method", "novel_classes"];
    summary.textContent = method.summary;
    fill(
      more,
      Object.entries(method.options).map(([name, schema]) => !shownElsewhere.includes(name) && option(name, schema)),
    );
  };
  const followParent = () => {
    chooser.value = jobs.find(({ id }) => id === round.value)?.options.method ?? chooser.value;
    drawOptions();
  };
  const chooser = select(
    { name: "method", onchange: drawOptions },
    methods.map(({ name }) => [name, name]),
  );
  const rounds = jobs.map((job) => [job.id, facts(jobName(job), job.name && when(job.created_at))]);
  const round = select({ name: "parent", onchange: followParent }, [["", "None"], ...rounds], parent);
  followParent();
  const fields = h(
    ".fields",
    option("novel_classes", methods[0].options.novel_classes),
    jobs.length > 0 && field("Earlier round", round, "Its photos join in, and its named clusters are known classes."),
    field("Method", chooser, summary),
  );
  return [fields, folded("More options", more)];
}

/** A field from an option's JSON schema. Left empty, the option keeps its default. */
function option(name, schema) {
  const { type, minimum: min, maximum: max, ...rest } = schema.anyOf?.[0] ?? schema;
  const values = type === "boolean" ? ["true", "false"] : rest.enum;
  const numeric = { integer: { type: "number", min, max }, number: { type: "number", min, max, step: "any" } }[type];
  const control = values
    ? select({ name }, [["", facts("Default", schema.default)], ...values.map((value) => [value, value])])
    : h("input", { name, placeholder: schema.default ?? "Automatic", ...numeric });
  return field(sentence(name), control, withCode(schema.description));
}

const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
