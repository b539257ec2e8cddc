// Signs in, and draws the view that the address names.

import { again, here } from "./lib/address.js";
import { get, Problem } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { Review } from "./lib/review.js";
import { caller, forget, resume, signIn } from "./lib/session.js";
import { button } from "./parts/controls.js";
import { closeDialogs } from "./parts/dialog.js";
import { drawSections } from "./parts/sections.js";
import { pressShortcut } from "./parts/shortcuts.js";
import { complain } from "./parts/toast.js";
import { applyTheme, drawTop } from "./parts/top.js";

const REVIEW_VIEWS = [
  "overview",
  "clusters",
  "classes",
  "corrections",
  "questions",
  "unassigned",
  "unusual",
  "history",
  "export",
];

const main = document.getElementById("view");
let leaving = new AbortController();
let review = null;

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  closeDialogs();
  main.ariaBusy = "true";
  const content = await chooseView(signal).catch(failure);
  if (signal.aborted) return;
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  fill(main, content);
  main.ariaBusy = null;
  main.scrollTop = 0;
  (document.getElementById(focused) ?? main.querySelector("[autofocus]") ?? main).focus();
  document.title = `${main.querySelector("h1").textContent} · Novum`;
  drawFrame();
  document.querySelector("[aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * A view is a module of `views/`, fetched when it is first wanted. Its `view({ review, job, id, query, signal })`
 * resolves to its content, and the signal fires when it is left.
 */
async function show(name, context) {
  const { view } = await import(`./views/${name}.js`);
  context?.signal.throwIfAborted();
  return view(context);
}

async function chooseView(signal) {
  if (location.hash.startsWith("#sign-in=")) await followSignInLink();
  if (!caller) await resume();
  const { parts, query } = here();
  const [section, jobId, name = "overview", id] = parts;
  if (!caller || jobId !== review?.job.id) review = null;
  if (!caller) return show("sign-in");
  if (section === "new") return show(query.upload || query.inbox ? "start" : "upload", { query, signal });
  if (!jobId) return show("jobs", { query, signal });
  if (!REVIEW_VIEWS.includes(name)) throw new Problem(404, "There is no such view. Check the link.");
  if (!review) {
    import(`./views/${name}.js`); // Its files come while the job does.
    const job = await get(`jobs/${encodeURIComponent(jobId)}`, {}, signal);
    if (job.status !== "succeeded") return show("progress", { job, signal });
    review = await openReview(job, signal);
  }
  return show(name, { review, id, query, signal });
}

async function followSignInLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  // At once, so that the token is in no history and no link that is copied.
  history.replaceState(null, "", `#${(given.get("then") ?? "").replace(/^#/, "") || "/"}`);
  try {
    await signIn({ token: given.get("sign-in") });
  } catch (error) {
    await resume();
    if (!caller) complain(error.message);
  }
}

async function openReview(job, signal) {
  const opened = new Review(job);
  const [refinement] = await Promise.all([opened.get("refinement"), opened.reload()]);
  signal.throwIfAborted();
  opened.onChange(drawFrame);
  opened.addEventListener("status", drawFrame);
  opened.hasFeatures = refinement.possible;
  opened.followRefinement(refinement);
  return opened;
}

function drawFrame() {
  drawTop(review);
  drawSections(review);
}

function failure(error) {
  if (error.name === "AbortError") return null;
  if (error.status === 401) return signedOut();
  if (!(error instanceof Problem)) reportError(error);
  const actions = h(".actions", button("Try again", () => location.reload()), h("a", { href: "#/" }, "All jobs"));
  return h(".empty", h("h1", "This cannot be shown"), h("p", error.message), actions);
}

function signedOut() {
  forget();
  review = null;
  return show("sign-in");
}

// Whatever a button or a refresh fails with ends here, and is shown.
addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  if (error instanceof Problem || error.name === "AbortError") event.preventDefault();
  if (error.name === "AbortError") return;
  complain(error.message);
  if (error.status !== 401) return;
  forget();
  again();
});
addEventListener("hashchange", route);
addEventListener("keydown", pressShortcut);
// A colleague may have decided something while this tab was hidden.
document.addEventListener("visibilitychange", () => document.hidden || review?.reload());
applyTheme();
route();
