// What an import would add, before it is saved.
import {
  formatAmount,
  formatCount,
  formatDateAndTime,
  formatDateRange,
  formatIdentifier,
} from "../lib/format.js";
import { html } from "../lib/html.js";
import { createNumberColumn, renderTable, renderValue } from "./elements.js";
import { getSiteName } from "./layout.js";

const VALUE_FIELDS = [
  { field: "entered", label: "Entered", formatValue: formatCount },
  { field: "exited", label: "Exited", formatValue: formatCount },
  { field: "transactions", label: "Sales", formatValue: formatCount },
  { field: "revenue", label: "Revenue", formatValue: formatAmount },
];
const SITE_COLUMN = { label: "Site", className: "name", render: (row) => getSiteName(row.site) };

function createValueColumns(rows) {
  const presentFields = VALUE_FIELDS.filter(({ field }) => rows.some((row) => row[field] !== null));
  return presentFields.map(({ field, label, formatValue }) =>
    createNumberColumn(label, (row) => renderValue(formatValue(row[field]))),
  );
}

function renderSiteTotals(sites) {
  const formatDays = (site) => formatDateRange({ from: site.first_day, to: site.last_day });
  return renderTable(
    [SITE_COLUMN, { label: "Days", render: formatDays }, ...createValueColumns(sites)],
    sites,
    { className: "stacked" },
  );
}

function renderFirstRows(rows) {
  const columns = [
    SITE_COLUMN,
    ...(rows.some((row) => row.source)
      ? [{ label: "Source", className: "name", render: (row) => row.source }]
      : []),
    { label: "Start", className: "time", render: (row) => formatDateAndTime(row.start) },
    { label: "End", className: "time", render: (row) => formatDateAndTime(row.end) },
    ...createValueColumns(rows),
  ];
  return renderTable(columns, rows, { className: "stacked" });
}

/** `preview` is the response to POST /imports?preview=true. */
export function renderImportPreview(preview) {
  const columnRoles = Object.entries(preview.columns).map(
    ([role, header]) => `${formatIdentifier(role)} from “${header}”`,
  );
  return html`
    ${preview.warnings.map((warning) => html`<p class="notice warning">${warning}</p>`)}
    <p class="muted">Columns: ${columnRoles.join(", ")}</p>
    <h3>Totals</h3>
    ${renderSiteTotals(preview.sites)}
    <h3>First rows, as they were read</h3>
    ${renderFirstRows(preview.rows)}
  `;
}
