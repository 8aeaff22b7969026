// The difference from the device's settings, and the buttons that apply, discard or hand it to the terminal.
import { ConnectionError, RequestError, postJson } from "../shared/api.js";
import { appendElement, getElement, setMessage } from "../shared/dom.js";
import { endSession, handleSessionError } from "../shared/session.js";
import { startJob, waitForJob } from "./jobs.js";
import { removeLocalDraft } from "./local_draft.js";
import { isSaved, loadState, waitUntilSaved } from "./saving.js";
import { editLayout, state, subscribe, updateState } from "./store.js";

const COPIED_DURATION_MS = 2000;

let shownReview = null;

function drawReview({ errors, changes, notes, yaml }) {
  setMessage(getElement("layout-error"), errors.find(({ field }) => field === "layout")?.message ?? "");
  getElement("changes").replaceChildren();
  for (const change of changes) appendElement(getElement("changes"), "li", {}, change.replace(" -> ", " → "));
  getElement("notes").replaceChildren();
  for (const note of notes) setMessage(appendElement(getElement("notes"), "li", { class: "warning" }), note);
  if (!changes.length) appendElement(getElement("notes"), "li", { class: "hint" }, "None.");
  if (changes.length) setMessage(getElement("apply-result"), "");
  getElement("draft").textContent = yaml;
}

function drawReviewPanel() {
  const { review, isApplying } = state;
  if (review !== shownReview) drawReview(review);
  shownReview = review;
  getElement("apply").disabled = !isSaved() || review.errors.length > 0 || !review.changes.length;
  getElement("discard").disabled = isSaved() && !review.errors.length && !review.changes.length;
  getElement("panel").inert = isApplying;
  getElement("stage").inert = isApplying;
}

function showError(message) {
  setMessage(getElement("apply-error"), message);
  if (message) getElement("apply-error").scrollIntoView({ block: "nearest" });
}

/** Scrolls to the first error and focuses its field, or else to the difference. */
function showReview() {
  const error = getElement("panel").querySelector(":is(#shape-list .error, #scale-error, #layout-error):not([hidden])");
  const target = error?.closest("li, section") ?? getElement("review");
  (target.querySelector("[aria-invalid=true]") ?? target).focus({ preventScroll: true });
  target.scrollIntoView({ block: "start" });
}

async function followApply(baseDigest) {
  const status = await waitForJob("apply");
  if (status.state === "done") removeLocalDraft(baseDigest);
  await loadState();
  // The indented lines of the summary repeat the difference.
  const summary = (status.result ?? "").split("\n").filter((line) => !line.startsWith(" "));
  setMessage(getElement("apply-result"), summary.join(" "));
  showError(status.state === "failed" ? `Not applied. ${status.message}` : "");
}

async function applyDraft() {
  const { revision, baseDigest } = state.review;
  showError("");
  updateState({ isApplying: true });
  await startJob("apply", { revision, baseDigest });
  await followApply(baseDigest);
}

async function finishPreview() {
  showError("");
  if (!(await waitUntilSaved())) {
    showError(`Not finished: ${state.saveError}. This browser keeps your changes.`);
    return;
  }
  if (state.review.errors.length) {
    showReview();
    return;
  }
  try {
    await postJson("/finish");
  } catch (error) {
    if (!(error instanceof ConnectionError || error instanceof RequestError)) throw error;
    showError(`The device did not confirm the end of the preview. ${error.message}`);
    return;
  }
  removeLocalDraft(state.review.baseDigest);
  const hasChanges = state.review.changes.length > 0;
  endSession(hasChanges ? "Finished, but not applied. The terminal has the draft for `transom apply`." : "Finished.");
}

async function copyDraft() {
  const button = getElement("copy");
  button.textContent = await navigator.clipboard.writeText(state.review.yaml).then(
    () => "Copied",
    () => "The browser refused to copy",
  );
  setTimeout(() => Object.assign(button, { textContent: "Copy" }), COPIED_DURATION_MS);
}

export function startReviewPanel() {
  subscribe(drawReviewPanel);
  getElement("show-review").onclick = showReview;
  getElement("apply").onclick = () => applyDraft().catch(handleSessionError);
  getElement("discard").onclick = () => editLayout((layout) => Object.assign(layout, structuredClone(state.configuredLayout)));
  getElement("finish").onclick = finishPreview;
  getElement("copy").onclick = copyDraft;
}

/** Continues to wait for a trial that was running when the page loaded. */
export function resumeApply() {
  if (state.isApplying) followApply(state.review.baseDigest).catch(handleSessionError);
}
