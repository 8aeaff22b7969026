// The controls for the size of a person: one ring, two rings for a tilted camera, or the floor mapping.
import { getElement, setMessage } from "../shared/dom.js";
import { RINGS_ID, editLayout, getShownLayout, select, state, subscribe } from "./store.js";

const DEFAULT_RING = { point: [0.3, 0.25], width: 0.12 };
const FAR_POINT = [0.4, 0.2];
const NEAR_POINT = [0.4, 0.8];

export function describeRings(rings) {
  return `Shoulders span ${rings.map(({ width }) => `${(100 * width).toFixed(1)}%`).join(" to ")} of the image's width.`;
}

function describeScale(rings) {
  if (!rings.length) return "The size follows from the camera's height and its lens or floor marks.";
  const instruction =
    rings.length === 1
      ? "Fit the ring to the shoulders of an adult near the line."
      : "Fit one ring to an adult far from the camera, and the other to one near it.";
  return `${describeRings(rings)} ${instruction}`;
}

function drawScalePanel() {
  const { rings } = getShownLayout();
  getElement("scale-summary").textContent = describeScale(rings);
  getElement("show-rings").setAttribute("aria-pressed", state.selectedId === RINGS_ID);
  getElement("tilted").setAttribute("aria-pressed", rings.length === 2);
  getElement("use-floor").hidden = !state.hasFloorMapping || !rings.length;
  setMessage(getElement("scale-error"), state.review.errors.find(({ field }) => field === "rings")?.message ?? "");
}

function setRings(rings) {
  editLayout((layout) => Object.assign(layout, { rings }));
  select(RINGS_ID);
}

function toggleTilted() {
  const { rings } = state.layout;
  const { width } = rings.at(-1) ?? DEFAULT_RING;
  setRings(rings.length === 2 ? [rings[1]] : [{ point: FAR_POINT, width }, { point: NEAR_POINT, width }]);
}

export function startScalePanel() {
  subscribe(drawScalePanel);
  getElement("show-rings").onclick = () => setRings(state.layout.rings.length ? state.layout.rings : [DEFAULT_RING]);
  getElement("tilted").onclick = toggleTilted;
  getElement("use-floor").onclick = () => setRings([]);
}
