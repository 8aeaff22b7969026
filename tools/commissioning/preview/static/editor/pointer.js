// Selecting and dragging, with a mouse or a finger.
import { getElement } from "../shared/dom.js";
import { computeDistance, toFractions, toPixels } from "./geometry.js";
import { findHandle, listHandles } from "./handles.js";
import { removeCorner } from "./shape_actions.js";
import { deriveLayout, editLayout, findShape, select, state, updateState } from "./store.js";

const TOUCH_RADIUS_PX = 36;
const MOUSE_RADIUS_PX = 22;
const DRAG_THRESHOLD_PX = 3;

let drag = null;

function getPositionPx(event) {
  const bounds = getElement("viewport").getBoundingClientRect();
  return [event.clientX - bounds.left, event.clientY - bounds.top];
}

/** Handles can overlap, so the nearest one is used, and not the element under the pointer. */
function findNearestHandle(event) {
  const positionPx = getPositionPx(event);
  const handles = listHandles();
  const distances = handles.map((handle) => computeDistance(toPixels(handle.point), positionPx));
  const minDistance = Math.min(...distances);
  const radiusPx = event.pointerType === "touch" ? TOUCH_RADIUS_PX : MOUSE_RADIUS_PX;
  return minDistance <= radiusPx ? handles[distances.indexOf(minDistance)] : undefined;
}

function chooseHandle(event) {
  const nearestHandle = findNearestHandle(event);
  if (nearestHandle) return nearestHandle;
  const id = event.target.closest("[data-id]")?.dataset.id;
  if (!id) return undefined;
  select(id);
  // A finger moves a whole shape only by its handle, because it may have aimed at a corner.
  return findNearestHandle(event) ?? (event.pointerType === "touch" ? undefined : findHandle("move"));
}

function startDrag(event) {
  if (drag || event.button !== 0) return;
  const handle = chooseHandle(event);
  if (!handle) return;
  drag = { handle, pointerId: event.pointerId, startPx: getPositionPx(event), offset: null };
  event.currentTarget.setPointerCapture(event.pointerId);
  updateState({ activeHandleKey: handle.key });
}

function continueDrag(event) {
  if (event.pointerId !== drag?.pointerId) return;
  const positionPx = getPositionPx(event);
  if (!drag.offset && computeDistance(positionPx, drag.startPx) < DRAG_THRESHOLD_PX) return;
  drag.offset = toFractions(positionPx.map((value, axis) => value - drag.startPx[axis]));
  updateState({ draggedLayout: deriveLayout((layout) => drag.handle.move(layout, drag.offset)) });
}

function endDrag(event) {
  if (event.pointerId !== drag?.pointerId) return;
  const { handle, offset } = drag;
  drag = null;
  if (event.type === "pointercancel" || !offset) {
    updateState({ draggedLayout: null });
  } else {
    editLayout((layout) => handle.move(layout, offset));
    if (handle.type === "midpoint") updateState({ activeHandleKey: `corner ${handle.index + 1}` });
  }
  // On a phone, moving the focus would close the keyboard and shift the page.
  if (event.pointerType !== "touch") getElement("handles").querySelector(".active")?.focus();
}

function removeCornerUnderPointer(event) {
  const handle = findNearestHandle(event);
  if (handle?.type === "corner") removeCorner(findShape(state.layout, state.selectedId), handle.index);
}

export function startPointerInput() {
  const stage = getElement("stage");
  stage.onpointerdown = startDrag;
  stage.onpointermove = continueDrag;
  stage.onpointerup = endDrag;
  stage.onpointercancel = endDrag;
  stage.ondblclick = removeCornerUnderPointer;
}
