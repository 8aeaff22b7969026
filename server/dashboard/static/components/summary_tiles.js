// The tiles for entries and their change, which the overview and the site page share.
import { formatCount } from "../lib/format.js";
import { html } from "../lib/html.js";
import { isIncomplete } from "../lib/totals.js";
import {
  describeImports,
  hasPreviousImports,
  renderChange,
  renderLabelledCoverage,
  renderTile,
} from "./elements.js";

/** `summary` is an item of /overview, /ranking or /totals. */
export function renderEnteredTile(label, summary) {
  const imports = describeImports(summary);
  const exited = summary.exited === null ? "" : `${formatCount(summary.exited)} exited`;
  return renderTile(
    label,
    formatCount(summary.total_entered),
    html`${renderLabelledCoverage(summary.coverage)} ${imports || exited}`,
  );
}

function describeComparison(summary) {
  if (summary.change !== null && summary.compared_site_count < summary.site_count) {
    return `The ${summary.compared_site_count} of ${summary.site_count} sites with complete counts`;
  }
  if (summary.coverage === null) return "No report is due yet for this period";
  if (summary.previous_total_entered === null) return "The earlier period has no data";
  if (summary.change === null && isIncomplete(summary.coverage)) return "This period’s counts are incomplete";
  return html`${renderLabelledCoverage(summary.previous_coverage)}
  ${formatCount(summary.previous_total_entered)} entered
  then${hasPreviousImports(summary) ? ", with imports" : ""}`;
}

export function renderChangeTile(label, summary) {
  return renderTile(label, renderChange(summary.change), describeComparison(summary));
}
