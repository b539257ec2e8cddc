// A finished job under review: its groups as they stand, and the decisions that change them.

import { toast } from "../parts/toast.js";
import { link } from "./address.js";
import { get, pause, send, underWay } from "./api.js";
import { fill, latest } from "./dom.js";

const GOLDEN_ANGLE = 137.5;

/** Fires `change` whenever the result may have changed. A group is a known class or a cluster, in one shape. */
export class Review extends EventTarget {
  clusters = [];
  classes = [];
  refining = false;
  /** The decisions of this tab, so that Undo never takes back a colleague's. */
  mine = [];
  #groups = new Map();

  constructor(job) {
    super();
    this.job = job;
  }

  path = (...parts) => ["jobs", this.job.id, ...parts].map(encodeURIComponent).join("/");
  get = (what, query, signal) => get(this.path(what), query, signal);
  link = (parts, query) => link(["jobs", this.job.id, ...parts], query);
  group = (kind, label) => this.#groups.get(`${kind} ${label}`);
  nameOf = (kind, label) => this.group(kind, label)?.name ?? label ?? "Unassigned";
  linkTo = (kind, label, query) => this.group(kind, label)?.link(query) ?? this.link(["unassigned"], query);

  reload = latest(
    () => Promise.all([this.get("clusters"), this.get("classes")]),
    ([{ clusters }, { classes }]) => {
      this.clusters = clusters.map((cluster) => ({
        ...cluster,
        kind: "novel",
        label: cluster.id,
        name: cluster.name ?? cluster.id,
        named: Boolean(cluster.name),
        hue: (Number(cluster.id.match(/\d*$/)[0]) * GOLDEN_ANGLE + 270) % 360,
        link: (query) => this.link(["clusters", cluster.id], query),
      }));
      this.classes = classes.map((known) => ({
        ...known,
        kind: "known",
        name: known.label,
        link: (query) => this.link(["classes", known.id], query),
      }));
      this.#groups = new Map([...this.clusters, ...this.classes].map((each) => [`${each.kind} ${each.label}`, each]));
      this.dispatchEvent(new Event("change"));
    },
  );

  onChange(listener, signal) {
    this.addEventListener("change", listener, { signal });
  }

  /** Fill an element with what `draw` gives, now and after every change. Resolves to the element. */
  async keep(element, draw, signal) {
    const redraw = latest(draw, (content) => fill(element, content));
    this.onChange(() => redraw(), signal);
    await redraw();
    return element;
  }

  /** `leaving` is called before the views are redrawn, for a decision that takes away what they show. */
  async decide(action, details, leaving) {
    const reviewer = localStorage.getItem("reviewer") || undefined;
    const decision = await send("POST", this.path("decisions"), { action, reviewer, ...details });
    this.mine.push(decision);
    leaving?.(decision);
    toast(decision.summary, { label: "Undo", run: () => this.undo(decision) });
    await this.reload();
    return decision;
  }

  async undo(decision = this.mine.at(-1)) {
    this.mine = this.mine.filter(({ id }) => id !== decision.id);
    await send("POST", this.path("decisions", decision.id, "undo"));
    toast(`Undone: ${decision.summary}`);
    await this.reload();
  }

  async refine() {
    await send("POST", this.path("refine"));
    await this.followRefinement();
  }

  /** If a refinement is under way, whoever started it, wait for its end and show its result. */
  async followRefinement() {
    if (this.refining) return;
    let state = await this.get("refinement");
    if (!underWay(state)) return;
    this.#setRefining(true);
    try {
      while (underWay(state)) state = await pause(0.5).then(() => this.get("refinement"));
    } finally {
      this.#setRefining(false);
    }
    if (state.error) throw new Error(state.error);
    await this.reload();
    toast("Refined with the decisions so far.");
  }

  #setRefining(refining) {
    this.refining = refining;
    this.dispatchEvent(new Event("refining"));
  }
}
