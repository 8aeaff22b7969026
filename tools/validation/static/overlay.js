// Draws over the image, in image widths: the lines, and in the review the disputed person.
import { appendElement, getElement } from "/shared/dom.js";

const ARROW_LENGTH = 0.07;
const ARROW_HEAD_LENGTH = 0.02;

/** Returns the vertices of an arrow from the middle of the longest segment to the inside. */
function computeArrow(points, insideSign) {
  const segments = points.slice(1).map(([endX, endY], index) => {
    const [x, y] = points[index];
    const length = Math.hypot(endX - x, endY - y);
    return { x, y, length, unitX: (endX - x) / length, unitY: (endY - y) / length };
  });
  const { x, y, length, unitX, unitY } = segments.reduce((a, b) => (b.length > a.length ? b : a));
  const getPoint = (along, across) => [
    x + unitX * (length / 2 + along) - unitY * across * insideSign,
    y + unitY * (length / 2 + along) + unitX * across * insideSign,
  ];
  const tip = getPoint(0, ARROW_LENGTH);
  const headBase = ARROW_LENGTH - ARROW_HEAD_LENGTH;
  return [getPoint(0, 0), tip, getPoint(-ARROW_HEAD_LENGTH, headBase), tip, getPoint(ARROW_HEAD_LENGTH, headBase)];
}

export function drawLines({ lines, aspect }, activeName) {
  getElement("stage").style.setProperty("--aspect", aspect);
  getElement("overlay").setAttribute("viewBox", `0 0 1 ${aspect}`);
  getElement("lines").replaceChildren();
  for (const line of lines) {
    const points = line.points.map(([x, y]) => [x, y * aspect]);
    const group = appendElement(getElement("lines"), "g", { class: line.name === activeName ? "" : "inactive" });
    appendElement(group, "polyline", { points: points.join(" ") });
    appendElement(group, "polyline", { points: computeArrow(points, line.insideSign).join(" ") });
  }
}

/** Draws the path of a disagreement's person, and a ring at the position at `t`. Null removes both. */
export function drawHighlight(disagreement, t, aspect) {
  const group = getElement("highlight");
  group.replaceChildren();
  if (!disagreement?.path.length) return;
  const path = disagreement.path.map(([vertexT, x, y]) => ({ t: vertexT, x, y: y * aspect }));
  appendElement(group, "polyline", { points: path.map(({ x, y }) => [x, y]).join(" ") });
  const endIndex = path.findIndex((vertex) => vertex.t > t);
  if (endIndex < 1) return;
  const start = path[endIndex - 1];
  const end = path[endIndex];
  const fraction = (t - start.t) / (end.t - start.t);
  const cx = start.x + fraction * (end.x - start.x);
  const cy = start.y + fraction * (end.y - start.y);
  appendElement(group, "circle", { cx, cy, r: disagreement.ringRadius });
}
