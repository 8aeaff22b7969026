// Till transactions as a fraction of entries.
import { formatAmount, formatCount, formatPercent } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { averageField, sumField } from "../lib/totals.js";
import { createBarDataset, createMissingDataset, getColour, renderChart, renderValueTable } from "./chart.js";
import {
  COVERAGE_COLUMN,
  createNumberColumn,
  renderBadge,
  renderCount,
  renderEmpty,
  renderLabelledCoverage,
  renderTile,
  renderValue,
} from "./elements.js";
import { isAdmin } from "./layout.js";

const ESTIMATE_BADGE = renderBadge("Estimate", "info");

/** `items` are days of /conversion; the sums of a week also include its days without a conversion. */
export function renderConversionTile(items) {
  const validItems = items.filter((item) => item.conversion !== null);
  if (validItems.length === 0) {
    const reason = sumField(items, "transactions")
      ? "The counts are incomplete"
      : "No till data for this period";
    return renderTile("Conversion", formatPercent(null), reason);
  }
  const transactions = sumField(validItems, "transactions");
  const entered = sumField(validItems, "entered");
  const coverage = renderLabelledCoverage(averageField(validItems, "coverage"));
  const estimate = validItems.some((item) => item.is_estimated) ? ESTIMATE_BADGE : nothing;
  const detail = html`${coverage} ${estimate} ${formatCount(transactions)} sales to ${formatCount(entered)}
  entries`;
  return renderTile("Conversion", formatPercent(transactions / entered), detail);
}

/** `rows` are items of /conversion with a `label`. */
export function renderConversionChart(rows) {
  if (!sumField(rows, "transactions")) {
    const hint = isAdmin()
      ? html`<a href="/imports">Import them</a> from a CSV file.`
      : "An admin can import them.";
    return renderEmpty(html`There are no till transactions in this period. ${hint}`);
  }
  const datasets = [
    createBarDataset(
      "Conversion",
      rows.map((row) => (row.is_estimated ? null : row.conversion)),
      getColour("accent"),
    ),
    createBarDataset(
      "With estimated entries",
      rows.map((row) => (row.is_estimated ? row.conversion : null)),
      getColour("estimated"),
    ),
    createMissingDataset(
      rows.map((row) => row.coverage !== null && row.entered !== 0 && row.conversion === null),
    ),
  ];
  const columns = [
    { label: "Interval", render: (row) => row.label },
    createNumberColumn("Entered", (row) => renderCount(row.entered)),
    createNumberColumn("Sales", (row) => renderCount(row.transactions)),
    createNumberColumn("Revenue", (row) => renderValue(formatAmount(row.revenue))),
    createNumberColumn("Conversion", (row) => [
      row.is_estimated ? ESTIMATE_BADGE : nothing,
      " ",
      renderValue(formatPercent(row.conversion)),
    ]),
    COVERAGE_COLUMN,
  ];
  const specification = { labels: rows.map((row) => row.label), datasets, formatValue: formatPercent };
  return [renderChart("Conversion in each interval", specification), renderValueTable(columns, rows)];
}
