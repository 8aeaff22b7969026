// The live image, with the tracks and the counts.
import { postJson, retryUntilAnswered } from "../shared/api.js";
import { getElement } from "../shared/dom.js";
import { session } from "../shared/session.js";
import { drawCircle } from "./overlay.js";
import { showCounts } from "./shape_list.js";
import { RINGS_ID, state, subscribe } from "./store.js";

const STALE_AFTER_MS = 2500;

let shownFrame = null;
let isPaused = false;
let staleTimer;

function showStatus(text, isStale) {
  getElement("live-status").textContent = text;
  getElement("viewport").classList.toggle("stale", isStale);
}

function drawCircles() {
  const svg = getElement("tracks");
  svg.replaceChildren();
  if (!shownFrame) return;
  if (state.selectedId === RINGS_ID) {
    for (const guide of shownFrame.guides) drawCircle(svg, "guide", guide);
    return;
  }
  const [width, height] = shownFrame.size;
  for (const { x, y, shoulder } of shownFrame.tracks) {
    drawCircle(svg, "track", { point: [x, (y * width) / height], width: shoulder });
  }
}

function showFrame(frame) {
  showCounts(frame.counts);
  if (isPaused && shownFrame) {
    shownFrame.guides = frame.guides;
    showStatus("Paused", false);
  } else {
    shownFrame = frame;
    getElement("editor").style.setProperty("--aspect-ratio", frame.size[0] / frame.size[1]);
    getElement("frame").src = `data:image/jpeg;base64,${frame.jpeg}`;
    showStatus("Live", false);
  }
  drawCircles();
}

function togglePause() {
  isPaused = !isPaused;
  getElement("pause").setAttribute("aria-pressed", isPaused);
}

function clearImage() {
  clearTimeout(staleTimer);
  shownFrame = null;
  getElement("frame").removeAttribute("src");
  drawCircles();
  showStatus("Ended", true);
}

export async function runLiveView() {
  subscribe(drawCircles);
  getElement("pause").onclick = togglePause;
  session.addEventListener("end", clearImage);
  while (true) {
    staleTimer = setTimeout(() => showStatus("Not live: the device does not answer", true), STALE_AFTER_MS);
    const frame = await retryUntilAnswered(() => (session.hasEnded ? null : postJson("frame")));
    clearTimeout(staleTimer);
    if (session.hasEnded) return;
    if (frame) showFrame(frame);
    else showStatus("Not live: the camera delivers no frames", true);
  }
}
