// Keyboard input: the handles, undo and redo.
import { getElement } from "../shared/dom.js";
import { findHandle } from "./handles.js";
import { addCorner, removeCorner } from "./shape_actions.js";
import { editLayout, findShape, redo, state, undo, updateState } from "./store.js";

const STEP_FRACTION = 0.002;
const SHIFT_STEP_FRACTION = 0.02;
const DIRECTIONS_BY_KEY = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function handleKeyOnHandle(event) {
  const handle = findHandle(event.target.dataset.key);
  const shape = findShape(state.layout, state.selectedId);
  const direction = DIRECTIONS_BY_KEY[event.key];
  if (handle.type === "midpoint" && (direction || event.key === "Enter" || event.key === " ")) {
    addCorner(shape, handle.index);
  } else if (direction) {
    const offset = direction.map((sign) => sign * (event.shiftKey ? SHIFT_STEP_FRACTION : STEP_FRACTION));
    editLayout((layout) => handle.move(layout, offset), `move ${state.selectedId} ${handle.key}`);
  } else if (handle.type === "corner" && (event.key === "Delete" || event.key === "Backspace")) {
    removeCorner(shape, handle.index);
  } else {
    return;
  }
  event.preventDefault();
  getElement("handles").querySelector(".active")?.focus();
}

function handleShortcut(event) {
  const key = event.key?.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || (key !== "z" && key !== "y")) return;
  event.preventDefault();
  if (getElement("editor").inert || state.isApplying || state.draggedLayout) return;
  (key === "y" || event.shiftKey ? redo : undo)();
}

export function startKeyboardInput() {
  getElement("handles").onkeydown = handleKeyOnHandle;
  getElement("handles").addEventListener("focusin", ({ target }) => {
    // A press on overlapping handles can focus another one than the nearest.
    if (target.matches(":focus-visible")) updateState({ activeHandleKey: target.dataset.key });
  });
  window.onkeydown = handleShortcut;
}
