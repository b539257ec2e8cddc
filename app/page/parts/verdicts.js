// What a reviewer can say about some photos.

import { send } from "../lib/api.js";
import { count } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button } from "./controls.js";
import { likelyFirst, pick } from "./picker.js";
import { toast } from "./toast.js";

const NEW_CLUSTER = { kind: "novel", name: "A new cluster", note: "Of these photos alone" };
export const NOWHERE = { kind: "unassigned", name: "Unassigned", note: "They belong nowhere" };

const ids = (rows) => rows.map((row) => row.id);

export const move = (review, rows, { kind, label }, done) =>
  review.decide("move", { images: ids(rows), kind, label }, done);

/** Ask where the photos belong, with their runners-up first, and move them there. */
export async function askAndMove(review, rows, done) {
  const groups = [...review.clusters, ...review.classes];
  const elsewhere = groups.filter((group) => rows.some((row) => review.group(row.kind, row.label) !== group));
  const likely = rows.map((row) => review.group(row.runner_up_kind, row.runner_up));
  const choices = likelyFirst(likely, elsewhere).toSpliced(3, 0, NEW_CLUSTER, NOWHERE);
  const choice = await pick(review, `Move ${count(rows.length, "image")} to`, choices);
  if (choice) await move(review, rows, choice, done);
}

/** The buttons for these photos. `done` is called once a decision is taken. */
export function verdictButtons(review, rows, done) {
  if (!may("review")) return [];
  const [images, { kind, label }] = [ids(rows), rows[0]];
  const assigned = rows.some((row) => row.kind !== "unassigned");
  const disputed = rows.every((row) => row.corrected && !row.decided);
  const inOneCluster = kind === "novel" && rows.every((row) => row.kind === kind && row.label === label);
  const canSplit = inOneCluster && rows.length < review.group(kind, label)?.size;
  const split = () => review.decide("split", { cluster: label, images }, done);
  return [
    button("Confirm", () => review.decide("confirm", { images }, done), { symbol: "check", key: "C" }),
    disputed && button("Keep as filed", () => review.decide("reject", { images }, done), { symbol: "undo", key: "R" }),
    button("Move to…", () => askAndMove(review, rows, done), { symbol: "move", key: "M" }),
    canSplit && button("Split off", split, { symbol: "split", key: "S" }),
    assigned && button("Unassign", () => move(review, rows, NOWHERE, done), { symbol: "unassigned", key: "U" }),
  ];
}

export function publishButton(review, row) {
  const publish = async () => {
    const path = review.path("examples", row.id);
    await send("PUT", path);
    const withdraw = () => send("DELETE", path).then(() => toast("The example is withdrawn."));
    toast("Field apps may now show this photo as an example.", withdraw);
  };
  return (
    may("review") && row.label !== null && !row.human && button("Publish as an example", publish, { symbol: "upload" })
  );
}
