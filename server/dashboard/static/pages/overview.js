import { renderAlertKind, renderSource } from "../components/alert_table.js";
import { renderCountsChart } from "../components/counts_chart.js";
import {
  describePreviousPeriod,
  getSelectedPreset,
  getSelectedRange,
  renderPresetButtons,
} from "../components/date_range.js";
import {
  formatLastSeen,
  formatProblem,
  needsAttention,
  renderStatus,
  sortDevices,
} from "../components/device_table.js";
import {
  LOADING,
  renderCard,
  renderCsvLink,
  renderEmpty,
  renderOptions,
  renderQuery,
  renderTile,
} from "../components/elements.js";
import { fetchHourlyComparison } from "../components/hourly_comparison.js";
import { context, contextQuery, isUnlimitedAdmin, renderHeading, startPage } from "../components/layout.js";
import { getRegionName, renderRegionRanking, renderSiteRanking } from "../components/ranking.js";
import { renderChangeTile, renderEnteredTile } from "../components/summary_tiles.js";
import { fetchItems } from "../lib/api.js";
import {
  NO_DATA,
  formatCount,
  formatDate,
  formatDateRange,
  formatQuantity,
  formatWeekday,
} from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { LiveStream } from "../lib/live_stream.js";
import { getParameter, setParameters } from "../lib/location.js";
import { Query, refreshPeriodically } from "../lib/query.js";
import { sumField } from "../lib/totals.js";

const REFRESH_INTERVAL_MS = 60_000;
const MAX_ATTENTION_ITEMS = 6;
// The hourly chart reads 48 rows for each site.
const MAX_CHART_SITES = 100;

const hourlyQuery = new Query(() =>
  getSites().length > MAX_CHART_SITES ? [] : fetchHourlyComparison(getSites()),
);
const rankingQuery = new Query(() =>
  isRankingLive() ? [] : fetchItems("/ranking", getSelectedRange(getToday())),
);
const totalsQuery = new Query(() =>
  isRankingLive() || !hasSeveralRegions() ? [] : fetchItems("/totals", getSelectedRange(getToday())),
);
const stream = new LiveStream(["overview", "occupancy", "devices", "alerts"], { onEvent: loadNewSites });

async function loadNewSites(topic) {
  const isUnknown = (item) => !context.sites.has(item.site);
  if (topic === "overview" && stream.items.overview.some(isUnknown)) {
    await contextQuery.refresh();
    hourlyQuery.refresh();
  }
}

/** Return the items of /sites in the selected region. */
function getSites() {
  const region = getParameter("region");
  return [...context.sites.values()].filter((site) => region === null || getRegionName(site) === region);
}

function hasSeveralRegions() {
  return new Set(getSites().map(getRegionName)).size > 1;
}

/** Return the item of /totals for the selected region, or for all sites. */
function selectTotals(totals) {
  const region = getParameter("region");
  return totals.find((item) =>
    region === null ? item.scope === "all" : item.scope === "region" && getRegionName(item) === region,
  );
}

function selectRegionItems(items) {
  const siteNames = new Set(getSites().map(({ site }) => site));
  return items.filter((item) => item.site === null || siteNames.has(item.site));
}

/** Return the earliest current business day, so that the days before it have ended at every site. */
function getToday() {
  return [...context.sites.values()].map((site) => site.today).sort()[0];
}

function isRankingLive() {
  return context.sites.size === 0 || getSelectedPreset() === "today";
}

function renderAttention(devices, alerts) {
  const deviceItems = sortDevices(devices.filter(needsAttention)).map(
    (device) =>
      html`<li>
        ${renderStatus(device.status)} ${renderSource(device)}
        <span class="muted">${formatProblem(device)} Last seen: ${formatLastSeen(device)}</span>
      </li>`,
  );
  const isListed = (alert) =>
    devices.some(
      (device) => needsAttention(device) && device.site === alert.site && device.device === alert.device,
    );
  const otherAlerts = alerts.filter((alert) => !isListed(alert));
  const renderAlert = (alert) =>
    html`<li>
      ${renderAlertKind(alert)} ${renderSource(alert)} <span class="muted">${alert.message}</span>
    </li>`;
  const items = [
    ...otherAlerts.filter((alert) => alert.site === null).map(renderAlert),
    ...deviceItems,
    ...otherAlerts.filter((alert) => alert.site !== null).map(renderAlert),
  ];
  if (items.length === 0) return nothing;
  const hiddenCount = items.length - MAX_ATTENTION_ITEMS;
  const more = html`<li>
    <span
      >${formatCount(hiddenCount)} more: see <a href="/devices">Devices</a> and
      <a href="/alerts">Alerts</a></span
    >
  </li>`;
  const list = html`<ul class="attention-list">
    ${items.slice(0, MAX_ATTENTION_ITEMS)}${hiddenCount > 0 ? more : nothing}
  </ul>`;
  return renderCard({ title: "Needs attention", className: "attention" }, list);
}

function renderOccupancyTile(occupancies) {
  const current = occupancies.filter((item) => !item.is_stale && item.inside !== null);
  const detail = `${current.length} of ${formatQuantity(occupancies.length, "site")} up to date`;
  return renderTile("Inside now", formatCount(sumField(current, "inside")), detail);
}

function renderDevicesTile(devices, alerts) {
  const activeDevices = devices.filter((device) => device.status !== "retired");
  const workingCount = activeDevices.filter((device) => device.status === "ok").length;
  const value = activeDevices.length
    ? html`${formatCount(workingCount)} <small>of ${formatCount(activeDevices.length)}</small>`
    : NO_DATA;
  return renderTile(
    "Devices working",
    value,
    html`<a href="/alerts">${formatQuantity(alerts.length, "open alert")}</a>`,
  );
}

function renderHourlyCard(previousLabel) {
  const content =
    getSites().length > MAX_CHART_SITES
      ? renderEmpty(`Select a region of at most ${MAX_CHART_SITES} sites to see this chart.`)
      : renderQuery(
          hourlyQuery,
          (rows) => renderCountsChart(rows, previousLabel),
          "No site has been open today.",
        );
  return renderCard({ title: "Today by hour", subtitle: "Entries, by each site’s local time" }, content);
}

function renderRankingCards() {
  const range = getSelectedRange(getToday());
  const previousLabel = describePreviousPeriod(range);
  const renderSites = (items) => renderSiteRanking(selectRegionItems(items), previousLabel);
  const renderRegions = (totals) =>
    renderRegionRanking(
      totals.filter((item) => item.scope === "region"),
      previousLabel,
    );
  const renderRanking = (renderItems, liveItems, query) =>
    isRankingLive() ? renderItems(liveItems) : renderQuery(query, renderItems, "No site has counts.");
  const subtitle = isRankingLive()
    ? "Today so far, against the same hours last week"
    : formatDateRange(range);
  const csvParameters = {
    ...range,
    site: getParameter("region") === null ? null : getSites().map(({ site }) => site),
  };
  const loadRankings = () => [rankingQuery, totalsQuery].forEach((query) => query.load());
  const controls = [renderPresetButtons(loadRankings), renderCsvLink("/ranking", csvParameters)];
  const sites = renderRanking(renderSites, stream.items.overview, rankingQuery);
  return [
    renderCard({ title: "Sites", subtitle, controls }, sites),
    hasSeveralRegions()
      ? renderCard({ title: "Regions", subtitle }, renderRanking(renderRegions, stream.totals, totalsQuery))
      : nothing,
  ];
}

function renderRegionFilter() {
  const regions = [...new Set([...context.sites.values()].map(getRegionName))].sort();
  if (regions.length < 2 && getParameter("region") === null) return nothing;
  const selectRegion = (event) => {
    setParameters({ region: event.target.value || null });
    hourlyQuery.load();
    totalsQuery.load();
  };
  const entries = [["", "All regions"], ...regions.map((region) => [region, region])];
  return html`<select aria-label="Region" @change=${selectRegion}>
    ${renderOptions(entries, getParameter("region"))}
  </select>`;
}

function renderFirstSteps() {
  const steps = html`
    <ol class="steps">
      <li>Start the server with <code>--mqtt URL</code>, so that it collects from your broker.</li>
      <li>
        Set <code>mqtt.url</code> on a device to that broker. Its site appears here with its first message.
      </li>
      <li>Open the site, and enter its opening hours and doors under Settings.</li>
    </ol>
  `;
  const content = isUnlimitedAdmin() ? steps : renderEmpty("None of the sites of your login has sent data.");
  return [renderHeading({ title: "Overview" }), renderCard({ title: "No sites yet" }, content)];
}

function renderContent() {
  if (context.sites.size === 0) return renderFirstSteps();
  if (Object.values(stream.items).includes(null)) return LOADING;
  const devices = selectRegionItems(stream.items.devices);
  const alerts = selectRegionItems(stream.items.alerts);
  const summary = selectTotals(stream.totals);
  const weekday = formatWeekday(getToday());
  const subtitle = `${weekday} ${formatDate(getToday())} · ${getParameter("region") ?? "All regions"} · ${formatQuantity(getSites().length, "site")}`;
  return html`
    ${renderHeading({ title: "Overview", subtitle, controls: renderRegionFilter() })}
    ${renderAttention(devices, alerts)}
    <div class="tiles">
      ${summary ? renderEnteredTile("Entered today", summary) : nothing}
      ${summary ? renderChangeTile(`Against last ${weekday}`, summary) : nothing}
      ${renderOccupancyTile(selectRegionItems(stream.items.occupancy))} ${renderDevicesTile(devices, alerts)}
    </div>
    ${renderHourlyCard(`Last ${weekday}`)} ${renderRankingCards()}
  `;
}

function initialize() {
  stream.start();
  hourlyQuery.load();
  rankingQuery.load();
  totalsQuery.load();
  refreshPeriodically([hourlyQuery, rankingQuery, totalsQuery], REFRESH_INTERVAL_MS);
}

startPage({ renderContent, initialize, stream });
