// The bar that is always in view: undo, redo, and whether the draft is saved.
import { getElement, setMessage } from "../shared/dom.js";
import { isSaved } from "./saving.js";
import { canRedo, canUndo, redo, state, subscribe, undo } from "./store.js";

function describeStatus() {
  const errorCount = state.review.errors.length;
  if (state.isApplying) return { text: "Applying and testing…", className: "" };
  if (!isSaved() && state.saveError) return { text: `Not saved: ${state.saveError}`, className: "warning" };
  if (!isSaved()) return { text: "Saving…", className: "" };
  if (errorCount) return { text: `${errorCount} ${errorCount === 1 ? "error" : "errors"} to correct`, className: "error" };
  if (state.review.changes.length) return { text: "Saved as a draft, not applied", className: "" };
  return { text: "The device uses these settings", className: "good" };
}

function drawStatusBar() {
  const { text, className } = describeStatus();
  setMessage(getElement("save-status"), text);
  getElement("save-status").className = className;
  getElement("undo").disabled = state.isApplying || !canUndo();
  getElement("redo").disabled = state.isApplying || !canRedo();
}

export function startStatusBar() {
  subscribe(drawStatusBar);
  getElement("undo").onclick = undo;
  getElement("redo").onclick = redo;
}
