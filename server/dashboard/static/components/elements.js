// Cards, tiles, badges, tables and controls.
import { buildApiUrl } from "../lib/api.js";
import { NO_DATA, formatChange, formatCount, formatPercent } from "../lib/format.js";
import { html, nothing, repeat } from "../lib/html.js";
import { isIncomplete } from "../lib/totals.js";

export const LOADING = html`<p class="empty">Loading…</p>`;

export function renderCard({ title, subtitle = nothing, controls = nothing, className = "" }, content) {
  return html`
    <section class="card ${className}" aria-label=${title}>
      <div class="card-header">
        <div>
          <h2>${title}</h2>
          <p class="muted">${subtitle}</p>
        </div>
        <div class="controls">${controls}</div>
      </div>
      ${content}
    </section>
  `;
}

export function renderTile(label, value, detail = nothing) {
  return html`
    <section class="card tile" aria-label=${label}>
      <h2>${label}</h2>
      <p class="value ${value === NO_DATA ? "unknown" : ""}">${value}</p>
      <div class="detail">${detail}</div>
    </section>
  `;
}

export function renderEmpty(text) {
  return html`<p class="empty">${text}</p>`;
}

/** Render the result of a Query with `renderValue`, or its error, or `emptyText` for an empty list. */
export function renderQuery(query, renderValue, emptyText) {
  if (query.error) return html`<p class="notice error" role="alert">${query.error}</p>`;
  if (query.value === null) return LOADING;
  return query.value.length === 0 ? renderEmpty(emptyText) : renderValue(query.value);
}

/** `tone` is "ok", "warning", "error", "info" or "neutral". */
export function renderBadge(text, tone) {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function renderCoverage(coverage, suffix = "") {
  if (coverage === null) {
    return html`<span
      class="badge neutral"
      title="The site was closed, or its devices’ reports are not due yet"
      >Not due</span
    >`;
  }
  return renderBadge(formatPercent(coverage) + suffix, isIncomplete(coverage) ? "warning" : "neutral");
}

export function renderLabelledCoverage(coverage) {
  return renderCoverage(coverage, " coverage");
}

/** Render `text` that a formatter returned, so that a missing value does not look like a figure. */
export function renderValue(text) {
  return text === NO_DATA ? html`<span class="unknown">${NO_DATA}</span>` : text;
}

export function renderCount(count) {
  return renderValue(formatCount(count));
}

/** Return, for example, "includes 12 estimated" for an item of /ranking or /totals, or "" without imports. */
export function describeImports(item) {
  const parts = [
    item.estimated_entered ? `${formatCount(item.estimated_entered)} estimated` : null,
    item.imported_entered ? `${formatCount(item.imported_entered)} imported` : null,
  ].filter(Boolean);
  return parts.length ? `includes ${parts.join(", ")}` : "";
}

export function hasPreviousImports(item) {
  return (item.previous_total_entered ?? 0) !== (item.previous_entered ?? 0);
}

export function renderChange(change) {
  if (change === null) {
    return html`<span class="unknown" title="A period is incomplete, closed or empty">Not comparable</span>`;
  }
  return html`<span class="change ${change < 0 ? "decrease" : "increase"}">${formatChange(change)}</span>`;
}

/**
 * Each column has a `label`, a `render(row, index)`, and optionally a `className`. On a phone, a table of
 * `className` "stacked" shows each row as a block. `getKey` keeps the keyboard focus on a row that moves.
 */
export function renderTable(columns, rows, { getKey = (_, index) => index, className = "" } = {}) {
  const renderCell = (column, row, index) =>
    html`<td class=${column.className ?? nothing} data-label=${column.label}>
      ${column.render(row, index)}
    </td>`;
  const renderRow = (row, index) =>
    html`<tr>
      ${columns.map((column) => renderCell(column, row, index))}
    </tr>`;
  const renderHeaderCell = (column) =>
    html`<th scope="col" class=${column.className ?? nothing}>${column.label}</th>`;
  return html`
    <div class="table-container">
      <table class=${className}>
        <thead>
          <tr>
            ${columns.map(renderHeaderCell)}
          </tr>
        </thead>
        <tbody>
          ${repeat(rows, getKey, renderRow)}
        </tbody>
      </table>
    </div>
  `;
}

export function createNumberColumn(label, render) {
  return { label, render, className: "number" };
}

export const COVERAGE_COLUMN = createNumberColumn("Coverage", (row) => renderCoverage(row.coverage));

/** `options` maps each value to its label. */
export function renderToggleGroup(label, options, selectedValue, onSelect) {
  const renderButton = ([value, text]) =>
    html`<button type="button" aria-pressed=${value === selectedValue} @click=${() => onSelect(value)}>
      ${text}
    </button>`;
  return html`<div class="toggle-group" role="group" aria-label=${label}>
    ${Object.entries(options).map(renderButton)}
  </div>`;
}

/** `entries` is a list of [value, label]. */
export function renderOptions(entries, selectedValue = null) {
  return entries.map(
    ([value, text]) => html`<option value=${value} ?selected=${value === selectedValue}>${text}</option>`,
  );
}

export function renderCsvLink(path, parameters) {
  return html`<a class="button" href=${buildApiUrl(path, { ...parameters, format: "csv" })} download>CSV</a>`;
}

/** `entries` is a list of [label, value]. */
export function renderProperties(entries) {
  const renderEntry = ([label, value]) =>
    html`<div>
      <dt>${label}</dt>
      <dd>${renderValue(value)}</dd>
    </div>`;
  return html`<dl class="properties">${entries.map(renderEntry)}</dl>`;
}
