// Calls the API. Addresses are relative, so the page works under any path prefix.

/** A refusal by the service, or status 0 where it could not be reached. The message is fit to show. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Add a query to a path. Empty values are left out, and a list repeats its name. */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return text ? `${path}?${text}` : path;
}

export async function request(method, path, { headers, ...options } = {}) {
  let reply;
  try {
    reply = await fetch(path, { method, headers: { "X-Novum-Page": "1", ...headers }, ...options });
  } catch {
    options.signal?.throwIfAborted();
    throw new Problem(0, "Novum cannot be reached. Check the connection, and that the service is running.");
  }
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  throw new Problem(reply.status, problem.detail ?? `The service answered with status ${reply.status}.`);
}

export const get = async (path, query, signal) => (await request("GET", withQuery(path, query), { signal })).json();

export async function send(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await request(method, path, json);
  return reply.status === 204 ? null : reply.json();
}

/** For `catch`: give `value` where the service answered with this status. */
export const on = (status, value) => (error) => {
  if (error.status !== status) throw error;
  return value;
};

export const underWay = ({ status }) => ["queued", "running"].includes(status);

export async function pause(seconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  signal?.throwIfAborted();
}
