// The page's own addresses. They live in the hash, so every view has a link that can be shared.

import { withQuery } from "./api.js";

export const link = (parts, query) => withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);

export function here() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const parts = path.split("/").filter(Boolean).map(decodeURIComponent);
  return { parts, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const go = (address) => location.assign(address);

/** Keep a view's state in its link, with no new view and no step for the back button. */
export function note(changes) {
  const { parts, query } = here();
  history.replaceState(null, "", link(parts, { ...query, ...changes }));
}

/** Draw the current view anew. */
export const again = () => dispatchEvent(new HashChangeEvent("hashchange"));
