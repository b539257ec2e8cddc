// Drop an archive, and watch it go up.

import { again, go, link } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { bytes, duration, facts } from "../lib/format.js";
import { abandon, unfinished, upload } from "../lib/tus.js";
import { button, card, heading, notice } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { complain } from "../parts/toast.js";

const LAYOUTS = [
  ["Folders", "One for each known class, and one named novel or unknown for what nobody could name."],
  ["A table", "Photos with a CSV or Excel sheet that names each photo and its label."],
  ["An export", "From ODK, KoboToolbox, EcoTaxa, Camtrap DP, COCO or MegaDetector, as it comes."],
];

export function view({ query, signal }) {
  const stage = h(".stack");
  const onward = (source) => link(["new"], { ...source, parent: query.parent });
  const choose = (problem) => {
    const hints = unfinished().map((name) => notice(`${name} was sent in part. Choose it again to go on from there.`));
    fill(stage, problem && notice(problem, "failed"), hints, dropZone(send, signal));
  };
  const send = async (file) => {
    try {
      go(onward({ upload: await sendAndShow(file, stage, signal) }));
    } catch (error) {
      if (!signal.aborted) choose(error.name === "AbortError" ? null : error.message);
    }
  };
  choose();
  return h(
    ".page.narrow",
    heading(query.parent ? "Next round" : "New job", "You will see how the photos are read before anything starts."),
    stage,
    card(
      "What the archive may hold",
      h(
        ".layouts",
        LAYOUTS.map(([name, text]) => h("div", h("b", name), h("p.quiet", text))),
      ),
    ),
    h("a", { href: onward({ inbox: true }) }, "Or start from the photos that field apps have sent"),
  );
}

function dropZone(send, signal) {
  const input = h("input.unseen", { type: "file", onchange: () => input.files.length && send(input.files[0]) });
  const zone = h(
    "label.drop",
    icon("upload"),
    h("b", "Drop an archive here"),
    h("span.quiet", "or choose a zip or tar file"),
    input,
  );
  // On the whole window, or a near miss would make the browser leave the page and open the file.
  const listen = (type, act) => addEventListener(type, act, { signal });
  listen("dragleave", () => zone.classList.remove("over"));
  listen("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  listen("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const { files, items } = event.dataTransfer;
    if (!zone.isConnected || !files.length) return;
    if (files.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory) send(files[0]);
    else complain("Drop one archive. Zip a folder first, or run `novum review FOLDER` to read it where it lies.");
  });
  return zone;
}

function sendAndShow(file, stage, signal) {
  const stopping = new AbortController();
  const [meter, state] = [h("progress", { max: file.size, "aria-label": "Upload" }), h("span.quiet", "Starting…")];
  const report = ({ sent, rate, stalled }) => {
    if (!stalled) meter.value = sent;
    state.textContent = stalled
      ? "Novum is out of reach. The upload goes on by itself when it is back."
      : facts(`${bytes(sent)} of ${bytes(file.size)}`, `${duration((file.size - sent) / rate)} left`);
  };
  const cancel = async () => {
    stopping.abort();
    await abandon(file);
    again();
  };
  fill(stage, card(file.name, meter, h(".toolbar", state, button("Cancel", cancel))));
  return upload(file, report, AbortSignal.any([signal, stopping.signal]));
}
