// Starts the commissioning page.
import { RequestError } from "../shared/api.js";
import { getElement } from "../shared/dom.js";
import { endSession, openSession, session } from "../shared/session.js";
import { startAutoSetup } from "./auto_setup.js";
import { startKeyboardInput } from "./keyboard.js";
import { runLiveView } from "./live_view.js";
import { startOverlay } from "./overlay.js";
import { startPointerInput } from "./pointer.js";
import { resumeApply, startReviewPanel } from "./review_panel.js";
import { loadState, startSaving } from "./saving.js";
import { startScalePanel } from "./scale_panel.js";
import { startShapeList } from "./shape_list.js";
import { startStatusBar } from "./status_bar.js";

async function main() {
  if (!(await openSession())) return;
  // Saving is the first listener, so that the others never show a new layout as saved.
  startSaving();
  startShapeList();
  startScalePanel();
  startReviewPanel();
  startStatusBar();
  await loadState();
  startOverlay();
  startPointerInput();
  startKeyboardInput();
  startAutoSetup();
  resumeApply();
  getElement("editor").inert = session.hasEnded;
  session.addEventListener("end", () => Object.assign(getElement("editor"), { inert: true }));
  await runLiveView();
}

main().catch((error) => {
  if (!(error instanceof RequestError)) throw error;
  endSession(error.message);
});
