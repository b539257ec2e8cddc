// A finished job under review: its groups as they stand, and the decisions that change them.

import { toast } from "../parts/toast.js";
import { link } from "./address.js";
import { get, pause, send, underWay } from "./api.js";
import { fill, latest } from "./dom.js";

const GOLDEN_ANGLE = 137.5;

const signature = () => ({ reviewer: localStorage.getItem("reviewer") || null });

/**
 * Fires `change` whenever the result may have changed, and `status` for `refining` and `waiting`.
 * A group is a known class or a cluster, in one shape.
 */
export class Review extends EventTarget {
  clusters = [];
  classes = [];
  /** A refinement and a round need them. */
  hasFeatures = false;
  refining = false;
  waiting = {};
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
      this.#count();
    },
  );

  #count = latest(
    () =>
      Promise.all([
        this.get("corrections", { decided: false, limit: 1 }),
        this.get("assignments", { kind: "unassigned", limit: 1 }),
      ]),
    ([corrections, unassigned]) => {
      this.waiting = { corrections: corrections.total, unassigned: unassigned.total };
      this.dispatchEvent(new Event("status"));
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

  /** `done` is called as soon as the decision is stored, before the views are redrawn. */
  async decide(action, details, done) {
    const decision = await send("POST", this.path("decisions"), { action, ...details, ...signature() });
    this.mine.push(decision);
    done?.();
    toast(decision.summary, () => this.undo(decision));
    await this.reload();
  }

  async undo(decision = this.mine.at(-1)) {
    await send("POST", this.path("decisions", decision.id, "undo"), signature());
    this.mine = this.mine.filter(({ id }) => id !== decision.id);
    toast(`Undone: ${decision.summary}`);
    await this.reload();
  }

  async refine() {
    await this.followRefinement(await send("POST", this.path("refine")));
  }

  /** If a refinement is under way, whoever started it, wait for its end and show its result. */
  async followRefinement(state) {
    if (this.refining || !underWay(state)) return;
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
    this.dispatchEvent(new Event("status"));
  }
}
