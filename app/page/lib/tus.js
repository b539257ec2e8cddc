// Sends a file by tus 1.0, so that a dropped link or a reload loses nothing that has arrived.

import { pause, request } from "./api.js";

const TUS = { "Tus-Resumable": "1.0.0" };
const STORED = "upload ";
const [SMALLEST_CHUNK, LARGEST_CHUNK] = [2 ** 18, 2 ** 26];
const SECONDS_A_CHUNK = 2;
const LONGEST_PAUSE = 15;
// No link, an offset that moved, a request of ours that still holds the upload, too many requests, a proxy's trouble.
const PASSING = [0, 408, 409, 423, 429, 502, 503, 504];

/** The names of the files whose upload this browser began and did not finish. */
export const unfinished = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(STORED))
    .map((key) => JSON.parse(key.slice(STORED.length))[0]);

/** Return the upload's id. `report` gets `{ sent, rate }`, or `{ stalled }` while the service is out of reach. */
export async function upload(file, report, signal) {
  const id = (await begun(file)) ?? (await begin(file));
  let [sent, chunk, failures] = [null, 4 * SMALLEST_CHUNK, 0];
  while (sent !== file.size) {
    try {
      sent ??= await arrived(id, signal);
      if (sent === file.size) break;
      const [from, started] = [sent, performance.now()];
      sent = await append(id, from, file.slice(from, from + chunk), signal);
      const rate = ((sent - from) * 1000) / (performance.now() - started);
      chunk = Math.round(Math.min(Math.max(rate * SECONDS_A_CHUNK, SMALLEST_CHUNK), LARGEST_CHUNK));
      failures = 0;
      report({ sent, rate });
    } catch (error) {
      if (!PASSING.includes(error.status)) throw error;
      await file.slice(0, 1).arrayBuffer(); // A file that changed or left fails like a dropped link, but for good.
      [sent, chunk] = [null, SMALLEST_CHUNK];
      report({ stalled: true });
      await pause(Math.min(2 ** failures++, LONGEST_PAUSE), signal);
    }
  }
  localStorage.removeItem(keyOf(file));
  return id;
}

export async function abandon(file) {
  const id = localStorage.getItem(keyOf(file));
  localStorage.removeItem(keyOf(file));
  if (id) await discard(id);
}

export const discard = (id) => request("DELETE", `uploads/${encodeURIComponent(id)}`, { headers: TUS });

const keyOf = (file) => STORED + JSON.stringify([file.name, file.size, file.lastModified]);

async function begun(file) {
  const id = localStorage.getItem(keyOf(file));
  try {
    if (id) await arrived(id);
    return id;
  } catch (error) {
    if (![404, 410].includes(error.status)) throw error;
    return null;
  }
}

async function begin(file) {
  const name = btoa(String.fromCharCode(...new TextEncoder().encode(file.name)));
  const headers = { ...TUS, "Upload-Length": file.size, "Upload-Metadata": `filename ${name}` };
  const id = (await request("POST", "uploads", { headers })).headers.get("Location").split("/").at(-1);
  localStorage.setItem(keyOf(file), id);
  return id;
}

const offsetOf = (reply) => Number(reply.headers.get("Upload-Offset"));

const arrived = async (id, signal) => offsetOf(await request("HEAD", `uploads/${id}`, { headers: TUS, signal }));

async function append(id, offset, body, signal) {
  const headers = { ...TUS, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
  return offsetOf(await request("PATCH", `uploads/${id}`, { headers, body, signal }));
}
