// A grid of thumbnails that holds only the tiles in sight, however long the list.
// The focus stays on the grid and points at a tile, so it outlives tiles that scroll away.

import { h } from "../lib/dom.js";

const SPARE_LINES = 1;
const MOST_SELECTED = 10_000;

/** A picture that is still on its way would hold up those in sight. */
function drop(tile) {
  tile.querySelector("img").removeAttribute("src");
  tile.remove();
}

/** Fires `select` when the selection changes, and `open` when the active tile is to be enlarged. */
export class Grid extends EventTarget {
  selected = new Map();
  active = 0;
  #anchor = 0;
  #tiles = new Map();
  #columns = 1;
  #side = 1;
  #sheet = h(".sheet", { role: "presentation" });

  /** `content(row)` gives what a tile shows. */
  constructor(rows, label, content, signal) {
    super();
    Object.assign(this, { rows, content });
    const attributes = {
      role: "listbox",
      tabindex: 0,
      "aria-label": label,
      "aria-multiselectable": true,
      onscroll: () => this.draw(),
      onkeydown: (event) => this.#onKey(event),
    };
    this.element = h(".grid", attributes, this.#sheet);
    const resizing = new ResizeObserver(() => this.draw());
    resizing.observe(this.element);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  /** Fetch the rows anew. The place stays, and so does the selection of those that are still in the list. */
  async refresh() {
    const lastSelected = this.rows.loaded.findLastIndex(({ id }) => this.selected.has(id));
    await this.rows.refresh(Math.max(this.#inSight().end, this.active + 1, lastSelected + 1));
    this.active = this.#within(this.active);
    const kept = this.rows.loaded.filter(({ id }) => this.selected.has(id));
    this.selected.clear();
    this.select(kept);
  }

  draw() {
    if (!this.#sheet.clientWidth) return;
    const { loaded } = this.rows;
    const wanted = Number(getComputedStyle(this.element).getPropertyValue("--tile"));
    this.#columns = Math.max(Math.round(this.#sheet.clientWidth / wanted), 1);
    this.#side = this.#sheet.clientWidth / this.#columns;
    this.#sheet.style.height = `${Math.ceil(loaded.length / this.#columns) * this.#side}px`;
    this.#sheet.style.setProperty("--side", `${this.#side}px`);

    const { start, end } = this.#inSight();
    const shown = new Map(loaded.slice(start, end).map((row, i) => [row, this.#tile(row, start + i)]));
    for (const [row, tile] of this.#tiles) if (!shown.has(row)) drop(tile);
    [...shown.values()].forEach(
      (tile, i) => tile.isConnected || this.#sheet.insertBefore(tile, this.#sheet.children[i]),
    );
    this.#tiles = shown;
    this.element.ariaActiveDescendantElement = shown.get(loaded[this.active]) ?? null;
    this.rows.reach(2 * end - start).then((added) => added && this.draw());
  }

  /** Make a tile the active one, and bring it into sight. */
  async moveTo(index) {
    await this.rows.reach(index + 1);
    this.active = this.#within(index);
    this.draw();
    const top = Math.floor(this.active / this.#columns) * this.#side;
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(Math.max(scrollTop, top + 1.5 * this.#side - clientHeight), top);
  }

  select(rows, selected = true) {
    for (const row of rows) selected ? this.selected.set(row.id, row) : this.selected.delete(row.id);
    this.draw();
    this.dispatchEvent(new Event("select"));
  }

  async selectAll() {
    await this.rows.reach(MOST_SELECTED);
    this.select(this.rows.loaded.slice(0, MOST_SELECTED));
  }

  #within(index) {
    return Math.max(Math.min(index, this.rows.loaded.length - 1), 0);
  }

  #inSight() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(Math.floor(scrollTop / this.#side) - SPARE_LINES, 0);
    const last = Math.ceil((scrollTop + clientHeight) / this.#side) + SPARE_LINES;
    return { start: first * this.#columns, end: last * this.#columns };
  }

  #tile(row, index) {
    const attributes = {
      role: "option",
      "aria-posinset": index + 1,
      "aria-setsize": this.rows.total,
      onclick: (event) => this.#choose(index, event.shiftKey),
      ondblclick: () => this.dispatchEvent(new Event("open")),
    };
    const tile = this.#tiles.get(row) ?? h(".tile", attributes, this.content(row));
    const [line, column] = [Math.floor(index / this.#columns), index % this.#columns];
    tile.style.translate = `${column * this.#side}px ${line * this.#side}px`;
    tile.ariaSelected = String(this.selected.has(row.id));
    tile.classList.toggle("active", index === this.active);
    return tile;
  }

  /** Toggle one tile, or select all from the one that was chosen last. */
  #choose(index, extending) {
    const row = this.rows.loaded[index];
    const [from, to] = [Math.min(this.#anchor, index), Math.max(this.#anchor, index)];
    this.active = index;
    if (extending) return this.select(this.rows.loaded.slice(from, to + 1));
    this.#anchor = index;
    this.select([row], !this.selected.has(row.id));
  }

  async #onKey(event) {
    if (!this.rows.total || event.altKey) return;
    const page = this.#columns * Math.max(Math.floor(this.element.clientHeight / this.#side), 1);
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -this.#columns,
      ArrowDown: this.#columns,
      PageUp: -page,
      PageDown: page,
      Home: -this.active,
      End: this.rows.loaded.length - 1 - this.active,
    }[event.key];
    const all = event.key === "a" && (event.ctrlKey || event.metaKey);
    if (step === undefined && !all && ![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (all) return this.selectAll();
    if (event.key === " ") return this.#choose(this.active, event.shiftKey);
    if (event.key === "Enter") return this.dispatchEvent(new Event("open"));
    await this.moveTo(this.active + step);
    if (event.shiftKey) this.#choose(this.active, true);
    else this.#anchor = this.active;
  }
}
