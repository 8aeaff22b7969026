// Geometry of shapes. Points are fractions of the image, unless a name ends in Px.
import { state } from "./store.js";

export function toPixels([x, y]) {
  return [x * state.viewSize[0], y * state.viewSize[1]];
}

export function toFractions([xPx, yPx]) {
  return [xPx / state.viewSize[0], yPx / state.viewSize[1]];
}

/** Clamps to the range from `min` to `max`, and rounds to three decimals. */
export function roundFraction(value, min = 0, max = 1) {
  return Math.round(Math.min(Math.max(value, min), max) * 1000) / 1000;
}

export function computeDistance(first, second) {
  return Math.hypot(second[0] - first[0], second[1] - first[1]);
}

export function computeLengthPx([start, end]) {
  return computeDistance(toPixels(start), toPixels(end));
}

export function interpolate([start, end], fraction) {
  return start.map((value, axis) => value + (end[axis] - value) * fraction);
}

export function computeCentre(points) {
  return [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
}

/** Returns [start, end] pairs. A zone or a mask includes the segment that closes it. */
export function getSegments({ kind, points }) {
  const segments = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  return kind === "line" ? segments.slice(0, -1) : segments;
}

export function findLongestSegmentIndex(shape) {
  const lengths = getSegments(shape).map(computeLengthPx);
  return lengths.indexOf(Math.max(...lengths));
}

export function getLongestSegment(shape) {
  return getSegments(shape)[findLongestSegmentIndex(shape)];
}

/** Returns `points` moved by `offset`, which is limited so that all stay in the image. */
export function translatePoints(points, offset) {
  const limitedOffset = offset.map((distance, axis) => {
    const values = points.map((point) => point[axis]);
    return Math.min(Math.max(distance, -Math.min(...values)), 1 - Math.max(...values));
  });
  return points.map((point) => point.map((value, axis) => roundFraction(value + limitedOffset[axis])));
}
