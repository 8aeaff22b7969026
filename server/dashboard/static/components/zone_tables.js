// Dwell times of zones, and waiting times of queues.
import { formatDuration } from "../lib/format.js";
import { html } from "../lib/html.js";
import {
  COVERAGE_COLUMN,
  createNumberColumn,
  renderCount,
  renderEmpty,
  renderTable,
  renderValue,
} from "./elements.js";

function renderZones(items, labels, emptyText) {
  if (items.length === 0) return renderEmpty(emptyText);
  const columns = [
    {
      label: labels.name,
      className: "name",
      render: (item) => html`<b>${item.zone}</b> <span class="note">${item.device}</span>`,
    },
    createNumberColumn("People", (item) => renderCount(item.entered)),
    createNumberColumn(`Mean ${labels.duration}`, (item) => renderValue(formatDuration(item.dwell_mean_s))),
    createNumberColumn(`Longest ${labels.duration}`, (item) => renderValue(formatDuration(item.dwell_max_s))),
    createNumberColumn("Peak", (item) => renderCount(item.peak)),
    COVERAGE_COLUMN,
  ];
  return renderTable(columns, items, { className: "stacked" });
}

export const NO_ZONES_TEXT = "No zone has counts in this period. Add zones to a device’s configuration.";
export const NO_QUEUES_TEXT = "No queue has counts in this period. A queue is a zone with “kind: queue”.";

/** `items` come from /zones. */
export function renderDwellTable(items) {
  return renderZones(
    items.filter((item) => !item.is_queue),
    { name: "Zone", duration: "dwell" },
    NO_ZONES_TEXT,
  );
}

export function renderQueueTable(items) {
  return renderZones(
    items.filter((item) => item.is_queue),
    { name: "Queue", duration: "wait" },
    NO_QUEUES_TEXT,
  );
}
