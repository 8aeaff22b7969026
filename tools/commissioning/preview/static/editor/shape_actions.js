// The edits of lines, zones and masks.
import { computeCentre, computeDistance, findLongestSegmentIndex, getSegments, interpolate, roundFraction } from "./geometry.js";
import { editLayout, findShape, select, updateState } from "./store.js";

export const MAX_CORNER_COUNT = 64;
const MIN_CORNER_COUNTS = { line: 2, zone: 3, mask: 3 };
const LINE_HEIGHTS = [0.7, 0.3, 0.85, 0.15, 0.5, 0.6, 0.4];
const POLYGON_LEFTS = [0.68, 0.36, 0.04];
const POLYGON_TOPS = [0.06, 0.64, 0.35];
const POLYGON_WIDTH = 0.28;
const POLYGON_HEIGHT = 0.3;

function createRectangle(left, top) {
  const right = roundFraction(left + POLYGON_WIDTH);
  const bottom = roundFraction(top + POLYGON_HEIGHT);
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

/** Returns the points of a new shape, as far as possible from the shapes of the layout. */
function choosePoints(layout, kind) {
  const candidates =
    kind === "line"
      ? LINE_HEIGHTS.map((y) => [[0.15, y], [0.85, y]])
      : POLYGON_TOPS.flatMap((top) => POLYGON_LEFTS.map((left) => createRectangle(left, top)));
  const centres = layout.shapes.map((shape) => computeCentre(shape.points));
  const clearances = candidates.map((points) =>
    Math.min(POLYGON_WIDTH / 2, ...centres.map((centre) => computeDistance(centre, computeCentre(points)))),
  );
  return candidates[clearances.indexOf(Math.max(...clearances))];
}

/** Appends a shape with an unused name to `layout`, and returns it. */
export function appendShape(layout, kind, geometry) {
  let number = 1;
  while (layout.shapes.some(({ name }) => name === `${kind}-${number}`)) number += 1;
  const name = kind === "mask" ? "" : `${kind}-${number}`;
  const shape = { id: crypto.getRandomValues(new Uint32Array(2)).join("-"), kind, name, insideSign: -1, ...geometry };
  layout.shapes.push(shape);
  return shape;
}

export function addShape(kind) {
  let shape;
  editLayout((layout) => {
    shape = appendShape(layout, kind, { points: choosePoints(layout, kind) });
  });
  select(shape.id);
}

export function removeShape(id) {
  editLayout((layout) => {
    layout.shapes = layout.shapes.filter((shape) => shape.id !== id);
  });
}

export function renameShape(id, name) {
  editLayout((layout) => Object.assign(findShape(layout, id), { name }), `name ${id}`);
}

export function flipLine(id) {
  editLayout((layout) => {
    findShape(layout, id).insideSign *= -1;
  });
}

/** Inserts a corner in the middle of the segment at `segmentIndex`. */
export function splitSegment(shape, segmentIndex) {
  const midpoint = interpolate(getSegments(shape)[segmentIndex], 0.5).map((value) => roundFraction(value));
  shape.points.splice(segmentIndex + 1, 0, midpoint);
}

export function addCorner(shape, segmentIndex = findLongestSegmentIndex(shape)) {
  editLayout((layout) => splitSegment(findShape(layout, shape.id), segmentIndex));
  updateState({ activeHandleKey: `corner ${segmentIndex + 1}` });
}

export function canRemoveCorner(shape) {
  return shape.points.length > MIN_CORNER_COUNTS[shape.kind];
}

export function removeCorner(shape, index) {
  if (!canRemoveCorner(shape)) return;
  editLayout((layout) => findShape(layout, shape.id).points.splice(index, 1));
  updateState({ activeHandleKey: `corner ${Math.max(index - 1, 0)}` });
}
