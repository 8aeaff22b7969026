// Draws the shapes, the rings, the proposal and the handles over the image. SVG units are CSS pixels.
import { appendElement, getElement } from "../shared/dom.js";
import { computeCentre, computeDistance, getLongestSegment, interpolate, toPixels } from "./geometry.js";
import { listHandles } from "./handles.js";
import { updateChildren } from "./keyed_list.js";
import { RINGS_ID, findShape, getShownLayout, state, subscribe, updateState } from "./store.js";

const ARROW_FRACTION = 0.25;
const ARROW_LENGTH_PX = 34;
const LABEL_GAP_PX = 10;
const POLYGON_LABEL_OFFSET_PX = 26;

export function drawCircle(parent, className, { point, width }) {
  const [cx, cy] = toPixels(point);
  return appendElement(parent, "circle", { class: className, cx, cy, r: (width * state.viewSize[0]) / 2 });
}

function drawArrow(group, line) {
  const [start, end] = getLongestSegment(line).map(toPixels);
  const scale = (line.insideSign * ARROW_LENGTH_PX) / (computeDistance(start, end) || 1);
  const tail = interpolate([start, end], ARROW_FRACTION);
  const dx = -(end[1] - start[1]) * scale;
  const dy = (end[0] - start[0]) * scale;
  const tip = [tail[0] + dx, tail[1] + dy];
  const leftBarb = [tip[0] + (dy - dx) / 4, tip[1] - (dx + dy) / 4];
  const rightBarb = [tip[0] - (dx + dy) / 4, tip[1] + (dx - dy) / 4];
  appendElement(group, "polyline", { class: "outline", points: [tail, tip, leftBarb, tip, rightBarb].join(" ") });
  const isLabelLeft = dx < -ARROW_LENGTH_PX / 2;
  const x = tip[0] + (isLabelLeft ? -LABEL_GAP_PX : LABEL_GAP_PX + 4);
  appendElement(group, "text", { x, y: tip[1] - dy / 4 + 5, "text-anchor": isLabelLeft ? "end" : "start" }, `${line.name}: in`);
}

function drawShape(svg, shape) {
  const isInvalid = state.review.errors.some(({ shapeId }) => shapeId === shape.id);
  const group = appendElement(svg, "g", { class: `${shape.kind}${isInvalid ? " invalid" : ""}`, "data-id": shape.id });
  const tag = shape.kind === "line" ? "polyline" : "polygon";
  const points = shape.points.map(toPixels).join(" ");
  appendElement(group, tag, { class: "outline", points });
  appendElement(group, tag, { class: "hit-area", points });
  if (shape.kind === "line") {
    drawArrow(group, shape);
    return;
  }
  const [x, y] = toPixels(computeCentre(shape.points));
  const labelY = shape.id === state.selectedId ? y - POLYGON_LABEL_OFFSET_PX : y + 5;
  appendElement(group, "text", { x, y: labelY, "text-anchor": "middle" }, shape.kind === "mask" ? "mask" : shape.name);
}

function drawRing(svg, ring) {
  const group = appendElement(svg, "g", { class: "ring", "data-id": RINGS_ID });
  drawCircle(group, "outline", ring);
  drawCircle(group, "hit-area", ring);
}

function drawProposal(svg, { rings, line, masks }) {
  const group = appendElement(svg, "g", { class: "proposed" });
  for (const ring of rings ?? []) drawCircle(group, "outline", ring);
  if (line) appendElement(group, "polyline", { class: "outline", points: line.points.map(toPixels).join(" ") });
  for (const mask of masks ?? []) appendElement(group, "polygon", { class: "outline", points: mask.map(toPixels).join(" ") });
}

function drawHandles() {
  const container = getElement("handles");
  container.className = findShape(state.layout, state.selectedId)?.kind ?? "ring";
  updateChildren(container, listHandles(), {
    getKey: (handle) => handle.key,
    create: () => appendElement(container, "button"),
    update(button, { key, type, label, point }) {
      button.className = key === state.activeHandleKey ? `${type} active` : type;
      button.setAttribute("aria-label", label);
      button.style.left = `${100 * point[0]}%`;
      button.style.top = `${100 * point[1]}%`;
    },
  });
}

function drawOverlay() {
  const svg = getElement("shapes");
  const { shapes, rings } = getShownLayout();
  svg.replaceChildren();
  if (state.proposal) drawProposal(svg, state.proposal);
  // Lines are drawn last, so that they can be selected where they overlap a zone.
  for (const kind of ["mask", "zone", "line"]) {
    for (const shape of shapes.filter((other) => other.kind === kind)) drawShape(svg, shape);
  }
  if (state.selectedId === RINGS_ID) rings.forEach((ring) => drawRing(svg, ring));
  drawHandles();
}

export function startOverlay() {
  subscribe(drawOverlay);
  const observer = new ResizeObserver(([{ contentRect }]) => updateState({ viewSize: [contentRect.width, contentRect.height] }));
  observer.observe(getElement("viewport"));
}
