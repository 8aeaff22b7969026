// The list of lines, zones and masks, with their names, counts, errors and buttons.
import { appendElement, getElement, setMessage } from "../shared/dom.js";
import { findHandle } from "./handles.js";
import { updateChildren } from "./keyed_list.js";
import { MAX_CORNER_COUNT, addCorner, addShape, canRemoveCorner, flipLine, removeCorner, removeShape, renameShape } from "./shape_actions.js";
import { findShape, select, state, subscribe } from "./store.js";

const MAX_NAME_LENGTH = 64;

let revealedSelection = null;

function appendButton(parent, className, text, onClick) {
  appendElement(parent, "button", { class: className }, text).onclick = onClick;
}

function appendName(heading, { id, kind }) {
  if (kind === "mask") {
    appendButton(heading, "name", "Mask", () => select(id));
    return;
  }
  const attributes = { class: "name", "aria-label": `Name of the ${kind}`, maxlength: MAX_NAME_LENGTH, autocapitalize: "off" };
  const input = appendElement(heading, "input", { ...attributes, "aria-describedby": `error-${encodeURIComponent(id)}` });
  input.oninput = () => renameShape(id, input.value);
  appendElement(heading, "output", { "aria-live": "off" });
}

function createRow(shape) {
  const { id, kind } = shape;
  const getShape = () => findShape(state.layout, id);
  const row = appendElement(getElement("shape-list"), "li", { class: kind });
  row.onclick = () => getShape() && select(id);
  // A press selects with its click. Selecting earlier would move the rows under the pointer.
  row.onkeyup = row.onclick;
  row.oninput = row.onclick;
  appendName(appendElement(row, "div", { class: "row" }), shape);
  appendElement(row, "p", { class: "error", role: "alert", id: `error-${encodeURIComponent(id)}`, hidden: "" });
  const actions = appendElement(row, "div", { class: "row actions" });
  if (kind === "line") appendButton(actions, "flip", "Flip", () => flipLine(id));
  appendButton(actions, "add-corner", "+ Corner", () => addCorner(getShape()));
  appendButton(actions, "remove-corner", "− Corner", () => removeCorner(getShape(), findHandle(state.activeHandleKey).index));
  appendButton(actions, "remove", "Remove", () => removeShape(id));
  return row;
}

function updateRow(row, shape) {
  const errors = state.review.errors.filter(({ shapeId }) => shapeId === shape.id);
  const isSelected = shape.id === state.selectedId;
  const isCornerActive = isSelected && findHandle(state.activeHandleKey)?.type === "corner";
  row.classList.toggle("selected", isSelected);
  setMessage(row.querySelector(".error"), errors.map(({ message }) => message).join(". "));
  row.querySelector(".add-corner").disabled = shape.points.length >= MAX_CORNER_COUNT;
  row.querySelector(".remove-corner").disabled = !isCornerActive || !canRemoveCorner(shape);
  const input = row.querySelector("input");
  if (!input) return;
  if (input.value !== shape.name) input.value = shape.name;
  input.setAttribute("aria-invalid", errors.some(({ field }) => field === "name"));
}

/** Scrolls to the selected row when the selection changes, or when its error appears. */
function revealSelection() {
  const row = getElement("shape-list").querySelector(".selected");
  const selection = `${state.selectedId} ${row?.querySelector(".error").hidden}`;
  if (revealedSelection !== null && selection !== revealedSelection) row?.scrollIntoView({ block: "nearest" });
  revealedSelection = selection;
}

function drawShapeList() {
  updateChildren(getElement("shape-list"), state.layout.shapes, { getKey: ({ id }) => id, create: createRow, update: updateRow });
  revealSelection();
}

/** `counts` has a text for each kind and name that the device counts. */
export function showCounts(counts) {
  for (const output of getElement("shape-list").querySelectorAll("output")) {
    const { id, kind } = findShape(state.layout, output.closest("li").dataset.key);
    const name = state.review.countedNames[id];
    output.textContent = Object.hasOwn(counts[kind], name) ? counts[kind][name] : "";
  }
}

export function startShapeList() {
  subscribe(drawShapeList);
  for (const kind of ["line", "zone", "mask"]) getElement(`add-${kind}`).onclick = () => addShape(kind);
}
