// Chart.js as a custom element, with a table of the same values for keyboards and screen readers.
import "../vendor/chartjs/chart.umd.min.js";
import { html, render } from "../lib/html.js";
import { renderTable } from "./elements.js";

const { Chart } = globalThis;
const HATCH_SIZE_PX = 12;

export function getColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Return a diagonal pattern, which also distinguishes a series in a greyscale print. */
export function createHatchPattern(lineColour, backgroundColour) {
  const tile = Object.assign(document.createElement("canvas"), {
    width: HATCH_SIZE_PX,
    height: HATCH_SIZE_PX,
  });
  const drawing = tile.getContext("2d");
  drawing.fillStyle = backgroundColour;
  drawing.fillRect(0, 0, HATCH_SIZE_PX, HATCH_SIZE_PX);
  drawing.strokeStyle = lineColour;
  drawing.lineWidth = 2;
  for (const offset of [-HATCH_SIZE_PX, 0, HATCH_SIZE_PX]) {
    drawing.moveTo(offset - 1, HATCH_SIZE_PX + 1);
    drawing.lineTo(offset + HATCH_SIZE_PX + 1, -1);
  }
  drawing.stroke();
  return drawing.createPattern(tile, "repeat");
}

Chart.defaults.animation = false;
Chart.defaults.color = getColour("muted");
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
// A canvas is not redrawn when its font arrives.
await Promise.allSettled([document.fonts.load("1em Inter")]);

const MISSING_PATTERN = createHatchPattern(getColour("border-strong"), getColour("surface"));

/** Return a dataset that hatches the full height wherever `missingFlags` is true. */
export function createMissingDataset(missingFlags) {
  return {
    label: "No data",
    type: "bar",
    data: missingFlags.map((isMissing) => (isMissing ? 1 : null)),
    backgroundColor: MISSING_PATTERN,
    yAxisID: "background",
    grouped: false,
    barPercentage: 1,
    categoryPercentage: 1,
    order: 2,
  };
}

export function createBarDataset(label, data, backgroundColor) {
  return {
    label,
    type: "bar",
    data,
    backgroundColor,
    stack: "bars",
    borderRadius: 2,
    maxBarThickness: 56,
    order: 1,
  };
}

export function createLineDataset(label, data, colour) {
  const isIsolated = ({ dataIndex }) => (data[dataIndex - 1] ?? data[dataIndex + 1] ?? null) === null;
  return {
    label,
    type: "line",
    data,
    stack: label,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    // A point without neighbours has no line segment.
    pointRadius: (point) => (isIsolated(point) ? 3 : 0),
    cubicInterpolationMode: "monotone",
  };
}

function buildOptions({ formatValue, getTooltipFooter = () => "", hasLegend = true }) {
  const formatTooltip = ({ dataset, raw }) =>
    dataset.yAxisID === "background" ? dataset.label : `${dataset.label}: ${formatValue(raw)}`;
  return {
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: {
      x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } },
      y: {
        stacked: true,
        beginAtZero: true,
        grace: "5%",
        border: { display: false },
        grid: { color: getColour("border") },
        ticks: {
          maxTicksLimit: 6,
          precision: formatValue(0.4) === formatValue(0) ? 0 : undefined,
          callback: formatValue,
        },
      },
      background: { axis: "y", display: false, min: 0, max: 1 },
    },
    plugins: {
      legend: {
        display: hasLegend,
        position: "bottom",
        // Hiding a series would make its values look like zero.
        onClick: null,
        labels: {
          boxWidth: 12,
          boxHeight: 12,
          sort: (first, second) => first.datasetIndex - second.datasetIndex,
        },
      },
      tooltip: {
        filter: ({ raw }) => raw !== null,
        callbacks: {
          label: formatTooltip,
          footer: ([item]) => (item ? getTooltipFooter(item.dataIndex) : ""),
        },
      },
    },
  };
}

class ChartElement extends HTMLElement {
  #chart = null;
  #specification = null;
  #serializedData = null;

  set specification(specification) {
    this.#specification = specification;
    if (this.isConnected) this.#drawChart();
  }

  connectedCallback() {
    this.#drawChart();
  }

  disconnectedCallback() {
    this.#chart?.destroy();
    this.#chart = null;
    this.#serializedData = null;
  }

  #drawChart() {
    const datasets = this.#specification.datasets.filter(({ data }) => data.some((value) => value !== null));
    const data = { labels: this.#specification.labels, datasets };
    const serializedData = JSON.stringify(data);
    if (serializedData === this.#serializedData) return;
    this.#serializedData = serializedData;
    const options = buildOptions(this.#specification);
    if (this.#chart === null) {
      this.replaceChildren(document.createElement("canvas"));
      this.#chart = new Chart(this.firstChild, { type: "bar", data, options });
    } else {
      Object.assign(this.#chart, { data, options }).update();
    }
  }
}

/** Renders its table only while it is open, because a chart can have thousands of values. */
class ValueTableElement extends HTMLElement {
  #table = null;

  set table(table) {
    this.#table = table;
    this.#renderContent();
  }

  #renderContent() {
    const content = this.querySelector("details")?.open
      ? renderTable(this.#table.columns, this.#table.rows)
      : null;
    const onToggle = () => this.#renderContent();
    render(
      html`<details @toggle=${onToggle}>
        <summary>Show as a table</summary>
        ${content}
      </details>`,
      this,
    );
  }
}

customElements.define("transom-chart", ChartElement);
customElements.define("transom-value-table", ValueTableElement);

/**
 * `specification` has `labels`, `datasets`, `formatValue(value)`, and optionally `getTooltipFooter(index)`
 * and `hasLegend`. A null value is a gap, and a dataset of only nulls is omitted.
 */
export function renderChart(description, specification) {
  return html`<transom-chart
    role="img"
    aria-label=${description}
    .specification=${specification}
  ></transom-chart>`;
}

export function renderValueTable(columns, rows) {
  return html`<transom-value-table .table=${{ columns, rows }}></transom-value-table>`;
}
