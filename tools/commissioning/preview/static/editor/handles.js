// The handles of the selection. Each has a unique `key`, a `type`, a `label`, a `point`, and `move(layout, offset)`.
import { computeCentre, computeLengthPx, getLongestSegment, getSegments, interpolate, roundFraction, translatePoints } from "./geometry.js";
import { MAX_CORNER_COUNT, splitSegment } from "./shape_actions.js";
import { RINGS_ID, findShape, getShownLayout, state } from "./store.js";

const MIN_SPLIT_LENGTH_PX = 150;
const SIZE_HANDLE_GAP_PX = 26;
const MIN_SHOULDER_WIDTH = 0.005;
const MAX_SHOULDER_WIDTH = 0.8;
const LINE_MOVE_HANDLE_FRACTION = 0.75;

function moveCorner(shape, index, offset) {
  [shape.points[index]] = translatePoints([shape.points[index]], offset);
}

function createCornerHandle(shape, index) {
  return {
    key: `corner ${index}`,
    type: "corner",
    label: `Corner ${index + 1}`,
    point: shape.points[index],
    index,
    move: (layout, offset) => moveCorner(findShape(layout, shape.id), index, offset),
  };
}

function createMidpointHandle(shape, segment, index) {
  return {
    key: `midpoint ${index}`,
    type: "midpoint",
    label: `New corner after corner ${index + 1}`,
    point: interpolate(segment, 0.5),
    index,
    move(layout, offset) {
      splitSegment(findShape(layout, shape.id), index);
      moveCorner(findShape(layout, shape.id), index + 1, offset);
    },
  };
}

function createMoveHandle(shape) {
  const isLine = shape.kind === "line";
  return {
    key: "move",
    type: "move",
    label: `Whole ${shape.kind}`,
    point: isLine ? interpolate(getLongestSegment(shape), LINE_MOVE_HANDLE_FRACTION) : computeCentre(shape.points),
    move(layout, offset) {
      const moved = findShape(layout, shape.id);
      moved.points = translatePoints(moved.points, offset);
    },
  };
}

function listShapeHandles(shape) {
  const corners = shape.points.map((_, index) => createCornerHandle(shape, index));
  // On a short segment, a finger could not tell the midpoint from the corners.
  const midpoints = getSegments(shape)
    .map((segment, index) => computeLengthPx(segment) >= MIN_SPLIT_LENGTH_PX && createMidpointHandle(shape, segment, index))
    .filter((handle) => handle && shape.points.length < MAX_CORNER_COUNT);
  return [createMoveHandle(shape), ...corners, ...midpoints];
}

function listRingHandles(ring, index) {
  const [x, y] = ring.point;
  // The side follows the stored layout, so that the handle does not jump during a drag.
  const side = state.layout.rings[index].point[0] > 0.5 ? -1 : 1;
  const centre = {
    key: `ring ${index}`,
    type: "ring-centre",
    label: `Position of ring ${index + 1}`,
    point: ring.point,
    move(layout, offset) {
      [layout.rings[index].point] = translatePoints([layout.rings[index].point], offset);
    },
  };
  const size = {
    key: `size ${index}`,
    type: "ring-size",
    label: `Size of ring ${index + 1}`,
    point: [x + side * (ring.width / 2 + SIZE_HANDLE_GAP_PX / state.viewSize[0]), y],
    move(layout, [dx]) {
      const width = layout.rings[index].width + 2 * side * dx;
      layout.rings[index].width = roundFraction(width, MIN_SHOULDER_WIDTH, MAX_SHOULDER_WIDTH);
    },
  };
  return [centre, size];
}

export function listHandles() {
  const layout = getShownLayout();
  if (state.selectedId === RINGS_ID) return layout.rings.flatMap(listRingHandles);
  const shape = findShape(layout, state.selectedId);
  return shape ? listShapeHandles(shape) : [];
}

export function findHandle(key) {
  return listHandles().find((handle) => handle.key === key);
}
