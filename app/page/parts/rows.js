// A list of assignments that is fetched a page at a time, as far as it is looked at.

const PAGE = 120;
const LARGEST_PAGE = 10_000;

export class Rows {
  loaded = [];
  total = 0;
  #next;
  #turn = Promise.resolve();

  /** `what` is a route of the job that answers with a list of the same name. */
  constructor(review, what, query, signal) {
    this.fetch = async (after, limit) => {
      const page = await review.get(what, { ...query, after, limit }, signal);
      return { ...page, rows: page[what] };
    };
  }

  /** Have the first `wanted` rows, or all there are. Resolves to whether any were added. */
  reach(wanted) {
    return this.#inTurn(async () => {
      if (this.#next === null || this.loaded.length >= wanted) return false;
      await this.#load(this.loaded, this.#next, wanted);
      return true;
    });
  }

  /** Fetch the first `wanted` rows anew. The old ones stay in place until then. */
  refresh(wanted) {
    return this.#inTurn(() => this.#load([], undefined, wanted));
  }

  async #load(rows, next, wanted) {
    let page;
    do {
      page = await this.fetch(next, Math.min(Math.max(wanted - rows.length, PAGE), LARGEST_PAGE));
      [rows, next] = [rows.concat(page.rows), page.next];
    } while (next !== null && rows.length < wanted);
    [this.loaded, this.total, this.#next] = [rows, page.total, next];
  }

  #inTurn(work) {
    this.#turn = this.#turn.then(work, work);
    return this.#turn;
  }
}
