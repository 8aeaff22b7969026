import { renderAlertTable } from "../components/alert_table.js";
import { getSelectedRange, renderRangePicker } from "../components/date_range.js";
import { formatLastSeen, formatProblem, renderStatus, renderSyncState } from "../components/device_table.js";
import { LOADING, renderCard, renderProperties, renderQuery } from "../components/elements.js";
import { renderHealthCharts } from "../components/health_charts.js";
import { renderImageAccessTable } from "../components/image_access_table.js";
import {
  context,
  getSiteName,
  renderHeading,
  renderUnavailable,
  renderUnknownSite,
  startPage,
} from "../components/layout.js";
import { fetchFirstItems, fetchItems } from "../lib/api.js";
import {
  NO_DATA,
  formatCount,
  formatDateRange,
  formatIdentifier,
  formatMeasurement,
  formatPercent,
} from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { LiveStream } from "../lib/live_stream.js";
import { buildSiteUrl, getParameter } from "../lib/location.js";
import { Query, refreshPeriodically } from "../lib/query.js";

const REFRESH_INTERVAL_MS = 30_000;
const ALERT_HISTORY_LENGTH = 50;

const identity = { site: getParameter("site"), device: getParameter("device") };
const healthQuery = new Query(() =>
  fetchItems("/health-history", { ...identity, ...getSelectedRange(getToday()) }),
);
const alertsQuery = new Query(() => fetchFirstItems("/alerts", ALERT_HISTORY_LENGTH, identity));
const imageAccessQuery = new Query(() => fetchItems("/image-accesses", identity));
const completenessQuery = new Query(async () =>
  (await fetchItems("/completeness", { site: identity.site })).filter(isThisDevice),
);
const stream = new LiveStream(["devices", "alerts"], {
  site: identity.site,
  onEvent(topic) {
    if (topic === "alerts") alertsQuery.refresh();
  },
});

function isThisDevice(item) {
  return item.device === identity.device;
}

function getToday() {
  return context.sites.get(identity.site).today;
}

function renderLastReport(device) {
  return renderProperties([
    ["Last seen", formatLastSeen(device)],
    ["Version", device.version || NO_DATA],
    ["Settings digest", device.settings_digest || NO_DATA],
    ["Fleet", renderSyncState(device)],
    ["Camera", device.camera ? formatCameraState(device.camera) : NO_DATA],
    ["Frame rate", formatMeasurement(device.fps, "fps")],
    ["Latency (p99)", formatMeasurement(device.latency_ms_p99, "ms")],
    ["Memory", formatMeasurement(device.memory_mb, "MB")],
    ["Temperature", formatMeasurement(device.temperature_c, "°C")],
    ["Queued messages", formatCount(device.backlog)],
  ]);
}

function formatCameraState(state) {
  return { ok: "OK", knocked: "Moved" }[state] ?? formatIdentifier(state);
}

function renderCompleteness([item]) {
  const announcedCount = item.stored + item.missing + item.dropped;
  // Rounded down, so that one missing message never reads as 100%.
  const storedFraction = announcedCount ? Math.floor((1000 * item.stored) / announcedCount) / 1000 : null;
  return renderProperties([
    ["Complete", formatPercent(storedFraction)],
    ["Stored", formatCount(item.stored)],
    ["Missing", formatCount(item.missing)],
    ["Dropped", formatCount(item.dropped)],
    ["Conflicting", formatCount(item.conflicts)],
    ["Rejected", formatCount(item.rejected)],
  ]);
}

function renderContent() {
  if (!context.sites.has(identity.site)) return renderUnknownSite(identity.site);
  if (stream.items.devices === null) return LOADING;
  const siteName = getSiteName(identity.site);
  const device = stream.items.devices.find(isThisDevice);
  if (!device)
    return renderUnavailable("Device not found", `${siteName} has no device “${identity.device ?? ""}”.`);
  const range = getSelectedRange(getToday());
  const reportNote = device.status === "offline" ? "From before the device went offline" : nothing;
  return html`
    ${renderHeading({
      title: `${siteName} · ${device.device}`,
      subtitle: html`${renderStatus(device.status)} ${formatProblem(device)}`,
      parent: { url: buildSiteUrl(identity.site), label: siteName },
    })}
    ${device.sync_error ? renderCard({ title: "The last remote change failed" }, device.sync_error) : nothing}
    <div class="columns wide-first">
      ${renderCard({ title: "Last report", subtitle: reportNote }, renderLastReport(device))}
      ${renderCard(
        { title: "Completeness", subtitle: "Of all messages that the device has announced" },
        renderQuery(completenessQuery, renderCompleteness, "The device has sent no message."),
      )}
    </div>
    ${renderCard({ title: "Health history", subtitle: formatDateRange(range) }, [
      renderRangePicker(getToday(), () => healthQuery.load()),
      renderQuery(
        healthQuery,
        (items) => renderHealthCharts(items, range),
        "There is no health report in this period.",
      ),
    ])}
    ${renderCard({ title: "Alerts" }, renderAlertTable(alertsQuery, "This device has raised no alert."))}
    ${renderCard(
      { title: "Images taken", subtitle: "The server receives this audit trail, and no image" },
      renderImageAccessTable(imageAccessQuery),
    )}
  `;
}

function initialize() {
  if (!context.sites.has(identity.site)) return;
  stream.start();
  healthQuery.load();
  completenessQuery.load();
  imageAccessQuery.load();
  refreshPeriodically([healthQuery, completenessQuery, imageAccessQuery], REFRESH_INTERVAL_MS);
}

startPage({ renderContent, initialize, stream });
