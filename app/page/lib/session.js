// Who is signed in, and what they may do.

import { get, on, send } from "./api.js";

export let caller = null;

export const may = (scope) => caller.scopes.includes(scope);

export async function resume() {
  caller = await get("session").catch(on(401, null));
}

/** With `{ key }` or a link's `{ token }`. The service sets a cookie, so the page never keeps either. */
export async function signIn(proof) {
  await send("POST", "session", proof);
  await resume();
}

export async function signOut() {
  await send("DELETE", "session");
  forget();
}

export function forget() {
  caller = null;
}
