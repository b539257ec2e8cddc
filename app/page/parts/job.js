// What can be done to a job as a whole.

import { again, go } from "../lib/address.js";
import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { jobName } from "../lib/format.js";
import { may } from "../lib/session.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";

export function deleteButton(job, look) {
  const remove = async () => {
    await send("DELETE", `jobs/${job.id}`);
    if (location.hash.includes(job.id)) go("#/");
    else again();
  };
  const warning = () =>
    h("p", `${jobName(job)} goes, with its upload, its results and all decisions. This cannot be undone.`);
  const confirm = () => ask("Delete this job?", warning(), "Delete", remove, "danger");
  return may("manage") && button("Delete the job", confirm, { look, symbol: "remove" });
}

export function cancelButton(job) {
  const cancel = () => send("POST", `jobs/${job.id}/cancel`).then(again);
  const confirm = () => ask("Stop this job?", h("p", "A job that was stopped cannot go on."), "Stop", cancel, "danger");
  return may("manage") && button("Stop the job", confirm);
}
