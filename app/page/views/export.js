// Downloads, and what field apps get: a named model and its example photos.

import { again } from "../lib/address.js";
import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { facts } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button, card, field, form, heading, table } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { thumbnail } from "../parts/pictures.js";
import { toast } from "../parts/toast.js";

const DOWNLOADS = [
  ["report.html", "Report", "One page with pictures, to send to a colleague"],
  ["assignments.xlsx", "Excel sheet", "A row for each image, with your own columns"],
  ["assignments.csv", "CSV table", "The same, for R or Python"],
  ["folders.zip", "Class folders", "The photos, filed as corrected"],
  ["features.npz", "Features", "Vectors and prototypes, for NumPy"],
];

export async function view({ review, signal }) {
  const [{ models }, { examples }] = await Promise.all([get("models", {}, signal), review.get("examples", {}, signal)]);
  const download = ([file, name, text]) =>
    h(
      "a.download",
      { href: review.path(file), download: "" },
      icon("download"),
      h("span", h("b", name), h("small", text)),
    );
  return h(
    ".page",
    heading("Export and publish", "Everything here follows the decisions so far."),
    h(".downloads", DOWNLOADS.map(download)),
    card(
      "A model for field apps",
      h("p.quiet", "An app asks one address what a photo shows. Publishing puts this job behind it, as it stands now."),
      models.length > 0 &&
        table(
          ["Model", "Version", "Address", h("span.unseen", "Actions")],
          models.map((model) => line(review, model)),
        ),
      may("manage") && publishForm(review, models),
    ),
    card(
      "Example photos",
      h(
        "p.quiet",
        "Field apps see only the photos that you publish. Enlarge a photo of a class or cluster to publish it.",
      ),
      h(
        ".published",
        examples.map((id) => example(review, id)),
      ),
    ),
  );
}

const modelPath = (name) => `models/${encodeURIComponent(name)}`;

function line(review, { name, version, job }) {
  const rollBack = () => send("POST", `${modelPath(name)}/rollback`).then(again);
  return [
    h("b", name),
    facts(version, job === review.job.id ? "this job" : "another job"),
    h("code", `POST ${new URL(`${modelPath(name)}/identify`, location)}`),
    may("manage") && version > 1 && button("Roll back", rollBack, { symbol: "undo" }),
  ];
}

function publishForm(review, models) {
  const publish = async ({ name }) => {
    const model = await send("PUT", modelPath(name.trim()), { job: review.job.id });
    toast(`Published as version ${model.version} of ${model.name}.`);
    again();
  };
  const input = h("input", { name: "name", required: true, placeholder: "field-guide", value: models[0]?.name });
  return form(publish, h(".inline-form", field("Model name", input), h("button.primary", "Publish")));
}

function example(review, id) {
  const withdraw = () => send("DELETE", review.path("examples", id)).then(again);
  return h(
    "div",
    thumbnail(review, { id }, "A published example"),
    may("review") && button("Withdraw", withdraw, { look: "bare", symbol: "close" }),
  );
}
