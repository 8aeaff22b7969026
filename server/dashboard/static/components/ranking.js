// The ranking of sites, or of regions, by entries.
import { formatPercent } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { buildSiteUrl } from "../lib/location.js";
import { isIncomplete } from "../lib/totals.js";
import {
  COVERAGE_COLUMN,
  createNumberColumn,
  describeImports,
  hasPreviousImports,
  renderChange,
  renderCount,
  renderTable,
} from "./elements.js";

export function getRegionName(item) {
  return item.region || "No region";
}

function renderBar(row, maxEntered) {
  const width = maxEntered ? (100 * (row.total_entered ?? 0)) / maxEntered : 0;
  return html`<div
    class="bar ${isIncomplete(row.coverage) ? "incomplete" : ""}"
    .style=${`width: ${width}%`}
  ></div>`;
}

function renderEntered(row) {
  const imports = describeImports(row);
  return [renderCount(row.total_entered), imports ? html`<span class="note imports">${imports}</span>` : nothing];
}

function renderPrevious(row) {
  const isPartial = row.previous_total_entered !== null && isIncomplete(row.previous_coverage);
  const coverage = isPartial
    ? html` <span class="badge warning" title="Coverage">${formatPercent(row.previous_coverage)}</span>`
    : nothing;
  const imports = hasPreviousImports(row) ? html`<span class="note imports">with imports</span>` : nothing;
  return html`${renderCount(row.previous_total_entered)}${coverage}${imports}`;
}

function renderRowChange(row) {
  const isSubset = row.change !== null && row.compared_site_count < row.site_count;
  const scope = isSubset
    ? html`<span class="note">${row.compared_site_count} of ${row.site_count} sites</span>`
    : nothing;
  return [scope, renderChange(row.change)];
}

function renderRanking(nameLabel, rows, previousLabel) {
  rows.sort(
    (first, second) =>
      (second.total_entered ?? -1) - (first.total_entered ?? -1) || first.key.localeCompare(second.key),
  );
  const columns = [
    {
      label: "#",
      className: "rank wide-only",
      render: (row, index) => (row.total_entered === null ? nothing : index + 1),
    },
    { label: nameLabel, className: "name", render: (row) => row.name },
    {
      label: "Relative size",
      className: "share wide-only",
      render: (row) => renderBar(row, rows[0].total_entered),
    },
    createNumberColumn("Entered", renderEntered),
    { label: previousLabel, className: "number wide-only", render: renderPrevious },
    createNumberColumn("Change", renderRowChange),
    COVERAGE_COLUMN,
  ];
  return renderTable(columns, rows, { getKey: (row) => row.key });
}

/** `items` come from /overview or /ranking. `previousLabel` names the period of `previous_entered`. */
export function renderSiteRanking(items, previousLabel) {
  const rows = items.map((item) => ({
    key: item.site,
    name: html`<a href=${buildSiteUrl(item.site)}>${item.display_name}</a>
      <span class="note wide-only">${item.region}</span>`,
    ...item,
  }));
  return renderRanking("Site", rows, previousLabel);
}

/** `totals` are the items of /totals that have the scope "region". */
export function renderRegionRanking(totals, previousLabel) {
  const rows = totals.map((item) => ({ key: getRegionName(item), name: getRegionName(item), ...item }));
  return renderRanking("Region", rows, previousLabel);
}
