// A device's health reports over time. A period without a report is a hatched gap.
import { DAY_MS, countDays, parseWallClock } from "../lib/dates.js";
import { formatClockTime, formatDayAndTime, formatDecimal } from "../lib/format.js";
import { html } from "../lib/html.js";
import { averageField, groupItems } from "../lib/totals.js";
import {
  createLineDataset,
  createMissingDataset,
  getColour,
  renderChart,
  renderValueTable,
} from "./chart.js";
import { createNumberColumn, renderValue } from "./elements.js";

// The server samples every 5 minutes, so a step of twice that always has a sample.
const MIN_STEP_MS = 600_000;
const MAX_POINT_COUNT = 200;
const METRICS = [
  { field: "fps", label: "Frame rate (fps)" },
  { field: "latency_ms_p99", label: "Latency, p99 (ms)" },
  { field: "temperature_c", label: "Temperature (°C)" },
  { field: "memory_mb", label: "Memory (MB)" },
];

/** Return the mean of each metric for equal steps of wall-clock time, from the start of `range` to `lastTime`. */
function resampleItems(items, range, lastTime) {
  const stepMs = MIN_STEP_MS * Math.ceil((countDays(range) * DAY_MS) / MIN_STEP_MS / MAX_POINT_COUNT);
  const getStepIndex = (time) => Math.floor((time - Date.parse(range.from)) / stepMs);
  const itemsByStep = groupItems(items, (item) => getStepIndex(parseWallClock(item.time)));
  const formatTime = range.from === range.to ? formatClockTime : formatDayAndTime;
  return Array.from({ length: getStepIndex(lastTime) + 1 }, (_, index) => ({
    label: formatTime(new Date(Date.parse(range.from) + index * stepMs).toISOString()),
    ...Object.fromEntries(
      METRICS.map(({ field }) => [field, averageField(itemsByStep.get(index) ?? [], field)]),
    ),
  }));
}

/** `items` come from /health-history, oldest first. */
export function renderHealthCharts(items, range) {
  const lastItemTime = parseWallClock(items.at(-1).time).getTime();
  const utcOffsetMs = lastItemTime - Date.parse(items.at(-1).time);
  const rangeEnd = Date.parse(range.to) + DAY_MS - 1;
  const rows = resampleItems(
    items,
    range,
    Math.max(lastItemTime, Math.min(Date.now() + utcOffsetMs - MIN_STEP_MS, rangeEnd)),
  );
  const renderMetric = ({ field, label }) => {
    const values = rows.map((row) => row[field]);
    const datasets = [
      createLineDataset(label, values, getColour("accent")),
      createMissingDataset(values.map((value) => value === null)),
    ];
    const specification = {
      labels: rows.map((row) => row.label),
      datasets,
      formatValue: formatDecimal,
      hasLegend: false,
    };
    return html`<div>
      <h3>${label}</h3>
      ${renderChart(label, specification)}
    </div>`;
  };
  const columns = [
    { label: "Time", render: (row) => row.label },
    ...METRICS.map(({ field, label }) =>
      createNumberColumn(label, (row) => renderValue(formatDecimal(row[field]))),
    ),
  ];
  return html`
    <div class="small-charts">${METRICS.map(renderMetric)}</div>
    <p class="legend">
      <span><span class="swatch missing"></span>No data</span>
    </p>
    ${renderValueTable(columns, rows)}
  `;
}
