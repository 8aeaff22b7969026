// The strip under the image: movement, the parts that were played, and the marks.
import { appendElement, getElement } from "/shared/dom.js";

const WIDTH = 1000;

/** Returns the [start, end] times of each run of consecutive `seconds`. */
function mergeSeconds(seconds) {
  const ranges = [];
  for (const second of [...seconds].sort((a, b) => a - b)) {
    if (ranges.at(-1)?.[1] === second) ranges.at(-1)[1]++;
    else ranges.push([second, second + 1]);
  }
  return ranges;
}

export function drawTimeline(player, marking) {
  const svg = getElement("timeline-marks");
  const toX = (t) => (WIDTH * t) / (player.duration || 1);
  const drawRange = ([startT, endT], attributes) =>
    appendElement(svg, "rect", { x: toX(startT), width: toX(endT - startT), ...attributes });
  svg.replaceChildren();
  for (const range of player.activeRanges) drawRange(range, { class: "active", height: 10 });
  for (const range of mergeSeconds(marking.watchedSeconds)) drawRange(range, { class: "watched", y: 8.5, height: 1.5 });
  for (const { t, dir } of marking.marks) {
    const y1 = dir === "in" ? 0 : 4;
    appendElement(svg, "line", { class: dir, x1: toX(t), x2: toX(t), y1, y2: y1 + 4 });
  }
}
