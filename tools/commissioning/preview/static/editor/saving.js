// Keeps the device's draft equal to the page's layout.
import { RequestError, SessionError, postJson, retryUntilAnswered, sleep } from "../shared/api.js";
import { getElement } from "../shared/dom.js";
import { handleSessionError, session } from "../shared/session.js";
import { loadLocalDraft, removeLocalDraft, storeLocalDraft } from "./local_draft.js";
import { clearHistory, findShape, state, subscribe, updateState } from "./store.js";

const NO_ANSWER_AFTER_MS = 2500;
const RESEND_DELAY_MS = 300;
const NO_ANSWER_MESSAGE = "the device does not answer";

let revision = 0;
let observedLayout = null;
let isSending = false;

export function isSaved() {
  return state.confirmedLayout === state.layout;
}

function reportNoAnswer() {
  updateState({ saveError: NO_ANSWER_MESSAGE });
}

function acceptReview(layout, review) {
  removeLocalDraft(state.review.baseDigest);
  const hasEdits = layout !== state.layout || review.changes.length || review.errors.length;
  if (hasEdits) storeLocalDraft(review.baseDigest, state.layout);
  updateState({ confirmedLayout: layout, review, saveError: "" });
}

async function sendLayout() {
  const { layout } = state;
  revision += 1;
  const review = await postJson("draft", { layout, revision });
  revision = Math.max(revision, review.revision);
  if (review.isStored) acceptReview(layout, review);
  else await sleep(RESEND_DELAY_MS);
}

async function sendUntilSaved() {
  isSending = true;
  try {
    while (!isSaved() && !session.hasEnded) {
      const timer = setTimeout(reportNoAnswer, NO_ANSWER_AFTER_MS);
      await retryUntilAnswered(() => session.hasEnded || sendLayout(), reportNoAnswer).finally(() => clearTimeout(timer));
    }
  } catch (error) {
    if (error instanceof SessionError || !(error instanceof RequestError)) handleSessionError(error);
    updateState({ saveError: error.message });
  } finally {
    isSending = false;
  }
}

function saveChangedLayout() {
  if (state.layout === observedLayout) return;
  observedLayout = state.layout;
  // A request that is still in flight can replace the confirmed layout, so an undo to it is sent too.
  state.confirmedLayout = null;
  storeLocalDraft(state.review.baseDigest, state.layout);
  if (!isSending) sendUntilSaved();
}

/** Resolves to true once the layout is saved, or to false once saving has a problem. */
export async function waitUntilSaved() {
  while (!isSaved() && !state.saveError) await sleep(50);
  return isSaved();
}

/** Replaces the page's state with the device's. A draft in this browser is newer, and takes precedence. */
export async function loadState() {
  const { layout, configuredLayout, hasFloorMapping, isApplying, ...review } = await retryUntilAnswered(() => postJson("state"));
  const localLayout = isApplying ? null : loadLocalDraft(review.baseDigest);
  const isRestored = localLayout !== null && JSON.stringify(localLayout) !== JSON.stringify(layout);
  if (review.baseDigest !== state.review.baseDigest) clearHistory();
  getElement("restored").hidden = !isRestored || review.revision > 0;
  revision = review.revision;
  observedLayout = layout;
  const shownLayout = isRestored ? localLayout : layout;
  const selectedId = findShape(shownLayout, state.selectedId)?.id ?? shownLayout.shapes[0]?.id ?? null;
  updateState({ layout: shownLayout, confirmedLayout: layout, review, configuredLayout, hasFloorMapping, isApplying, selectedId });
}

export function startSaving() {
  observedLayout = state.layout;
  subscribe(saveChangedLayout);
}
