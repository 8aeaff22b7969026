// Alerts, with a button that acknowledges each.
import { Action } from "../lib/action.js";
import { sendRequest } from "../lib/api.js";
import { formatDateAndTime, formatIdentifier } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { buildDeviceUrl, buildSiteUrl } from "../lib/location.js";
import { renderBadge, renderQuery, renderTable } from "./elements.js";
import { getSiteName, isAdmin, isUnlimitedAdmin } from "./layout.js";

const acknowledgement = new Action();

/** Render a link to the device or site of `item`, which is an alert or a device. */
export function renderSource(item) {
  if (item.site === null) return "All sites";
  if (item.device === null) return html`<a href=${buildSiteUrl(item.site)}>${getSiteName(item.site)}</a>`;
  return html`<a href=${buildDeviceUrl(item)}>${getSiteName(item.site)} · ${item.device}</a>`;
}

export function renderAlertKind(alert) {
  const openTone = alert.acknowledged === null ? "error" : "warning";
  return renderBadge(formatIdentifier(alert.kind), alert.resolved === null ? openTone : "neutral");
}

function renderAcknowledgement(alert, query) {
  if (alert.acknowledged !== null)
    return html`<span class="muted">Acknowledged by ${alert.acknowledged_by}</span>`;
  const isPermitted = alert.site === null ? isUnlimitedAdmin() : isAdmin();
  if (alert.resolved !== null || !isPermitted) return nothing;
  const acknowledge = async () => {
    await sendRequest("POST", `/alerts/${alert.id}/acknowledge`);
    await query.refresh();
  };
  return html`<button @click=${() => acknowledgement.runChange(acknowledge)}>Acknowledge</button>`;
}

/** Render a Query whose result is a list of alerts. */
export function renderAlertTable(query, emptyText) {
  const columns = [
    { label: "Alert", render: renderAlertKind },
    { label: "Source", className: "name", render: renderSource },
    { label: "Message", className: "text", render: (alert) => alert.message },
    { label: "Started", className: "time", render: (alert) => formatDateAndTime(alert.started) },
    {
      label: "Resolved",
      className: "time",
      render: (alert) => (alert.resolved ? formatDateAndTime(alert.resolved) : "Still open"),
    },
    {
      label: "Acknowledgement",
      className: "number actions",
      render: (alert) => renderAcknowledgement(alert, query),
    },
  ];
  const renderAlerts = (alerts) =>
    renderTable(columns, alerts, { getKey: (alert) => alert.id, className: "stacked" });
  return [acknowledgement.renderResult(), renderQuery(query, renderAlerts, emptyText)];
}
