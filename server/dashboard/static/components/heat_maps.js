// Where people spent time, in each camera's image.
import { html, svg } from "../lib/html.js";
import { renderLabelledCoverage } from "./elements.js";

function renderHeatMap({ device, rows, columns, cells, coverage }) {
  const maxValue = Math.max(...cells.flat()) || 1;
  const renderRow = (values, y) =>
    values.map(
      (value, x) => svg`<rect x=${x} y=${y} width="1" height="1" opacity=${value / maxValue}></rect>`,
    );
  return html`
    <figure>
      <svg viewBox="0 0 ${columns} ${rows}" role="img" aria-label="Heat map of ${device}">
        ${cells.map(renderRow)}
      </svg>
      <figcaption>${device} ${renderLabelledCoverage(coverage)}</figcaption>
    </figure>
  `;
}

/** `items` come from /heat-maps. */
export function renderHeatMaps(items) {
  return html`
    <div class="heat-maps">${items.map(renderHeatMap)}</div>
    <p class="legend">
      <span>Less time<span class="swatch scale"></span>More time</span>
    </p>
  `;
}
