// Entries over time. Complete, incomplete, unfinished and missing intervals each look different.
import { addDays } from "../lib/dates.js";
import {
  formatClockTime,
  formatCount,
  formatDay,
  formatDayAndTime,
  formatMonth,
  formatPercent,
} from "../lib/format.js";
import { isIncomplete } from "../lib/totals.js";
import {
  createBarDataset,
  createHatchPattern,
  createLineDataset,
  createMissingDataset,
  getColour,
  renderChart,
  renderValueTable,
} from "./chart.js";
import { COVERAGE_COLUMN, createNumberColumn, renderCount } from "./elements.js";

const INCOMPLETE_PATTERN = createHatchPattern(getColour("surface"), getColour("warning-fill"));
// Counts that are not measured within opening hours. Each is a separate series and column.
const EXTRA_SERIES = [
  { field: "entered_outside_hours", label: "Outside opening hours", colour: "border-strong" },
  { field: "estimated_entered", label: "Estimated", colour: "estimated" },
  { field: "imported_entered", label: "Imported", colour: "imported" },
];

function formatInterval(start, lastDay, interval, range) {
  if (interval === "15m" || interval === "hour") {
    return range.from === range.to ? formatClockTime(start) : formatDayAndTime(start);
  }
  const isWholeMonth = start.slice(8, 10) === "01" && addDays(lastDay, 1).endsWith("01");
  if (interval === "month" && isWholeMonth) return formatMonth(start);
  return start.startsWith(lastDay) ? formatDay(start) : `${formatDay(start)} to ${formatDay(lastDay)}`;
}

/** Add a `label` to one site's `items`. A week or month that `range` clips is labelled with its days. */
export function labelItems(items, interval, range) {
  return items.map((item, index) => {
    const nextItem = items[index + 1];
    const lastDay = nextItem ? addDays(nextItem.start.slice(0, 10), -1) : range.to;
    return { ...item, label: formatInterval(item.start, lastDay, interval, range) };
  });
}

/** Return one site's `items` of /counts up to the present. If `isCurrent`, the last is marked unfinished. */
export function selectStartedItems(items, isCurrent) {
  const startedItems = items.filter((item) => Date.parse(item.start) <= Date.now());
  return startedItems.map((item, index) => ({
    ...item,
    isUnfinished: isCurrent && index === startedItems.length - 1,
  }));
}

function hasActivity(row) {
  const isOpen = (row.coverage ?? row.previousCoverage ?? null) !== null;
  return isOpen || row.entered > 0 || EXTRA_SERIES.some(({ field }) => row[field]);
}

/** Remove the rows at both ends in which the site was closed and nobody entered. */
export function trimClosedRows(rows) {
  return rows.slice(Math.max(rows.findIndex(hasActivity), 0), rows.findLastIndex(hasActivity) + 1);
}

function classifyRow(row) {
  if (row.entered === null) return row.coverage === null ? "closed" : "missing";
  if (isIncomplete(row.coverage)) return "incomplete";

  return row.isUnfinished ? "unfinished" : "complete";
}

/**
 * `rows` are items of /counts with a `label` and `isUnfinished`. If `previousLabel` is given, they also
 * have `previousEntered` and `previousCoverage`; only the complete values are drawn.
 */
export function renderCountsChart(rows, previousLabel = null) {
  const selectEntered = (state) => rows.map((row) => (classifyRow(row) === state ? row.entered : null));
  const extraSeries = EXTRA_SERIES.filter(({ field }) => rows.some((row) => row[field]));
  const datasets = [
    createBarDataset("Entered", selectEntered("complete"), getColour("accent")),
    createBarDataset("In progress", selectEntered("unfinished"), getColour("accent-light")),
    createBarDataset("Incomplete", selectEntered("incomplete"), INCOMPLETE_PATTERN),
    ...extraSeries.map(({ field, label, colour }) =>
      createBarDataset(
        label,
        rows.map((row) => row[field] || null),
        getColour(colour),
      ),
    ),
    createMissingDataset(rows.map((row) => classifyRow(row) === "missing" && !row.imported_entered)),
  ];
  const renderMeasured = (row, field) => (classifyRow(row) === "closed" ? "" : renderCount(row[field]));
  const columns = [
    { label: "Interval", render: (row) => row.label },
    createNumberColumn("Entered", (row) => renderMeasured(row, "entered")),
    createNumberColumn("Exited", (row) => renderMeasured(row, "exited")),
    ...extraSeries.map(({ field, label }) =>
      createNumberColumn(label, (row) => (row[field] ? formatCount(row[field]) : "")),
    ),
    COVERAGE_COLUMN,
  ];
  if (previousLabel !== null) {
    const getPrevious = (row) =>
      row.previousCoverage === null || isIncomplete(row.previousCoverage) ? null : row.previousEntered;
    datasets.push(createLineDataset(previousLabel, rows.map(getPrevious), getColour("text")));
    columns.push(createNumberColumn(previousLabel, (row) => renderCount(getPrevious(row))));
  }
  const getTooltipFooter = (index) =>
    rows[index].coverage === null ? "" : `Coverage: ${formatPercent(rows[index].coverage)}`;
  const specification = {
    labels: rows.map((row) => row.label),
    datasets,
    formatValue: formatCount,
    getTooltipFooter,
  };
  return [
    renderChart("Entries in each interval", specification),
    renderValueTable(
      columns,
      rows.filter((row) => !row.isFuture),
    ),
  ];
}
