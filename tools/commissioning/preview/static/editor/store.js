// The page's state, with undo and redo. A layout is never modified: an edit replaces it with a changed copy.
const MAX_UNDO_STEPS = 200;

/** The value of `selectedId` while the rings are selected. */
export const RINGS_ID = "rings";

export const state = {
  layout: { shapes: [], rings: [] },
  /** The layout as shown during a drag, or null. */
  draggedLayout: null,
  selectedId: null,
  /** The key of the handle that was used last. */
  activeHandleKey: null,
  /** The device's last response: errors, changes and notes. */
  review: { errors: [], changes: [], notes: [], countedNames: {}, yaml: "" },
  /** The layout that `review` belongs to. The device has stored it. */
  confirmedLayout: null,
  /** Why `layout` is not stored on the device, or "". */
  saveError: "",
  configuredLayout: null,
  hasFloorMapping: false,
  isApplying: false,
  /** The parts of automatic set-up's proposal that have not been used, or null. */
  proposal: null,
  /** The size of the image on the screen, in CSS pixels. */
  viewSize: [640, 480],
};

const listeners = [];
const undoStack = [];
const redoStack = [];
let lastMergeKey = null;

export function subscribe(listener) {
  listeners.push(listener);
}

export function updateState(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

export function getShownLayout() {
  return state.draggedLayout ?? state.layout;
}

export function findShape(layout, id) {
  return layout.shapes.find((shape) => shape.id === id);
}

export function select(selectedId) {
  if (selectedId !== state.selectedId) updateState({ selectedId, activeHandleKey: null });
}

/** Returns a copy of the layout, changed by `modify`. */
export function deriveLayout(modify) {
  const layout = structuredClone(state.layout);
  modify(layout);
  return layout;
}

/** Changes the layout. Consecutive edits with the same `mergeKey` are undone together. */
export function editLayout(modify, mergeKey = null) {
  const layout = deriveLayout(modify);
  if (JSON.stringify(layout) === JSON.stringify(state.layout)) {
    updateState({ draggedLayout: null });
    return;
  }
  if (mergeKey === null || mergeKey !== lastMergeKey) undoStack.push(state.layout);
  if (undoStack.length > MAX_UNDO_STEPS) undoStack.shift();
  redoStack.length = 0;
  lastMergeKey = mergeKey;
  updateState({ layout, draggedLayout: null });
}

export function clearHistory() {
  undoStack.length = 0;
  redoStack.length = 0;
  lastMergeKey = null;
}

function restoreLayout(source, destination) {
  if (!source.length) return;
  destination.push(state.layout);
  lastMergeKey = null;
  updateState({ layout: source.pop(), activeHandleKey: null });
}

export function undo() {
  restoreLayout(undoStack, redoStack);
}

export function redo() {
  restoreLayout(redoStack, undoStack);
}

export function canUndo() {
  return undoStack.length > 0;
}

export function canRedo() {
  return redoStack.length > 0;
}
