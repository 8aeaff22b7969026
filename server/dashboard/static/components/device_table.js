// Devices, with those that need attention first.
import { formatDateAndTime, formatIdentifier, formatMeasurement, NO_DATA } from "../lib/format.js";
import { html } from "../lib/html.js";
import { buildDeviceUrl, buildSiteUrl } from "../lib/location.js";
import { renderBadge, renderCount, renderTable, renderValue } from "./elements.js";
import { getSiteName } from "./layout.js";

// In order of urgency.
const STATUS_TONES = {
  offline: "error",
  never_seen: "error",
  degraded: "warning",
  ok: "ok",
  retired: "neutral",
};
const STATUS_ORDER = Object.keys(STATUS_TONES);
const SYNC_BADGES = {
  in_sync: ["In sync", "ok"],
  pending: ["Pending", "neutral"],
  failed: ["Change failed", "warning"],
  drift: ["Drift", "warning"],
};

export function needsAttention(device) {
  return device.status !== "ok" && device.status !== "retired";
}

export function sortDevices(devices) {
  return [...devices].sort(
    (first, second) =>
      STATUS_ORDER.indexOf(first.status) - STATUS_ORDER.indexOf(second.status) ||
      getSiteName(first.site).localeCompare(getSiteName(second.site)) ||
      (first.device ?? "").localeCompare(second.device ?? ""),
  );
}

export function renderStatus(status) {
  return renderBadge(status === "ok" ? "OK" : formatIdentifier(status), STATUS_TONES[status]);
}

/** Return whether the device runs what `transom fleet` last sent it. */
export function renderSyncState(device) {
  return device.sync_state ? renderBadge(...SYNC_BADGES[device.sync_state]) : renderValue("Not managed");
}

/** Return the device's problem, unless it only repeats the status. */
export function formatProblem(device) {
  return device.problem === `${formatIdentifier(device.status)}.` ? "" : device.problem;
}

export function formatLastSeen(device) {
  return device.last_seen === null ? "Never" : formatDateAndTime(device.last_seen);
}

const SITE_COLUMN = {
  label: "Site",
  className: "name",
  render: (device) => html`<a href=${buildSiteUrl(device.site)}>${getSiteName(device.site)}</a>`,
};
const DEVICE_COLUMNS = [
  {
    label: "Device",
    className: "name",
    render: (device) =>
      device.device === null ? "None" : html`<a href=${buildDeviceUrl(device)}>${device.device}</a>`,
  },
  {
    label: "Status",
    render: (device) =>
      html`${renderStatus(device.status)} <span class="note">${formatProblem(device)}</span>`,
  },
  { label: "Last seen", className: "time", render: formatLastSeen },
  { label: "Version", className: "wide-only", render: (device) => renderValue(device.version || NO_DATA) },
  {
    label: "Temperature",
    className: "number wide-only",
    render: (device) => renderValue(formatMeasurement(device.temperature_c, "°C")),
  },
  {
    label: "Missing messages",
    className: "number wide-only",
    render: (device) => renderCount(device.missing),
  },
];

const SYNC_COLUMN = {
  label: "Settings",
  render: (device) => html`${renderSyncState(device)} <span class="note">${device.settings_digest}</span>`,
};

export function renderDeviceTable(devices, { hasSiteColumn = true } = {}) {
  const columns = [
    ...(hasSiteColumn ? [SITE_COLUMN] : []),
    ...DEVICE_COLUMNS,
    ...(devices.some((device) => device.sync_state) ? [SYNC_COLUMN] : []),
  ];
  return renderTable(columns, sortDevices(devices), { getKey: buildDeviceUrl, className: "stacked" });
}
