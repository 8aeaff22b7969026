// The validation page: opens a recording, and switches between the steps.
import { getElement, setMessage } from "/shared/dom.js";
import { openSession } from "/shared/session.js";
import { readCertificateOptions, showCertificate } from "./certificate_view.js";
import { callRoute, showError } from "./device.js";
import { MarkView } from "./mark_view.js";
import { Marking } from "./marking.js";
import { Player } from "./player.js";
import { connectPlayerControls } from "./player_controls.js";
import { RecordView } from "./record_view.js";
import { ReviewView } from "./review_view.js";

const STEPS = ["record", "mark", "review", "certificate"];
const VIEWS = [...STEPS, "progress", "player"];
const EVALUATION_TIMEOUT_MS = 30_000;
const RECORDING_KEY = "validation-recording";

const recordView = new RecordView((id) => openRecording(id).catch(showError));
/** The open recording with its player, marking and views, or null. */
let workspace = null;
let currentStep = null;
let navigationId = 0;

function showViews(...names) {
  for (const name of VIEWS) getElement(`${name}-view`).hidden = !names.includes(name);
}

/** Returns the result of the route `path` for the saved marks, or null if the user has left the step. */
async function requestEvaluation(path, options = {}) {
  const requestId = navigationId;
  const { recording, marking } = workspace;
  showViews("progress");
  getElement("progress").removeAttribute("value");
  await marking.save();
  if (marking.error) throw marking.error;
  while (requestId === navigationId) {
    const result = await callRoute(path, { id: recording.id, ...options }, { timeoutMs: EVALUATION_TIMEOUT_MS });
    if (result.progress === undefined) return requestId === navigationId ? result : null;
    getElement("progress").value = result.progress;
  }
  return null;
}

async function showStep(step) {
  if (step === "record") {
    showViews("record");
    await recordView.pollRecordings();
  } else if (step === "mark") {
    showViews("player", "mark");
    workspace.markView.show();
  } else if (step === "review") {
    const review = await requestEvaluation("review");
    if (!review) return;
    showViews("player", "review");
    workspace.reviewView.show(review);
  } else {
    const certificate = await requestEvaluation("certificate", readCertificateOptions());
    if (!certificate) return;
    showViews("certificate");
    showCertificate(certificate, workspace.recording.id, () => navigateTo("certificate"));
  }
}

function navigateTo(step) {
  navigationId++;
  currentStep = step;
  workspace?.player.stop();
  setMessage(getElement("page-error"), "");
  getElement("skip-label").hidden = step !== "mark";
  for (const name of STEPS) {
    getElement(`step-${name}`).disabled = name !== "record" && !workspace;
    getElement(`step-${name}`).ariaCurrent = name === step ? "step" : null;
  }
  showStep(step).catch((error) => {
    showViews();
    showError(error);
  });
}

function handleStepButton(step) {
  const revealsCounts = step === "review" || step === "certificate";
  if (revealsCounts && currentStep === "record") navigateTo("mark");
  if (!revealsCounts || currentStep !== "mark" || workspace.markView.confirmFinished()) navigateTo(step);
}

async function openRecording(id) {
  const recording = { id, ...(await callRoute("open", { id })) };
  workspace?.player.stop();
  workspace?.controller.abort();
  getElement("frame").removeAttribute("src");
  const controller = new AbortController();
  const parts = { recording, player: new Player(recording), marking: new Marking(recording), signal: controller.signal };
  connectPlayerControls(parts.player, parts.signal);
  workspace = {
    ...parts,
    controller,
    markView: new MarkView(parts, () => navigateTo("review")),
    reviewView: new ReviewView(parts, {
      onCorrected: () => navigateTo("review"),
      onFinished: () => navigateTo("certificate"),
    }),
  };
  sessionStorage.setItem(RECORDING_KEY, id);
  navigateTo("mark");
}

if (await openSession()) {
  document.querySelector("main").hidden = false;
  for (const step of STEPS) getElement(`step-${step}`).onclick = () => handleStepButton(step);
  navigateTo("record");
  const previousId = sessionStorage.getItem(RECORDING_KEY);
  sessionStorage.removeItem(RECORDING_KEY);
  if (previousId) openRecording(previousId).catch(showError);
}
