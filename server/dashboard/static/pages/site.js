import { renderAlertTable } from "../components/alert_table.js";
import { renderConversionChart, renderConversionTile } from "../components/conversion.js";
import {
  labelItems,
  renderCountsChart,
  selectStartedItems,
  trimClosedRows,
} from "../components/counts_chart.js";
import {
  describePreviousPeriod,
  getPresetRange,
  getSelectedRange,
  renderRangePicker,
} from "../components/date_range.js";
import { renderDeviceTable } from "../components/device_table.js";
import {
  LOADING,
  renderBadge,
  renderCard,
  renderCsvLink,
  renderEmpty,
  renderLabelledCoverage,
  renderQuery,
  renderTile,
} from "../components/elements.js";
import { renderHeatMaps } from "../components/heat_maps.js";
import { fetchHourlyComparison } from "../components/hourly_comparison.js";
import { getSelectedInterval, renderIntervalPicker } from "../components/interval_picker.js";
import { context, isAdmin, renderHeading, renderUnknownSite, startPage } from "../components/layout.js";
import { renderSiteOccupancyTile } from "../components/occupancy_tile.js";
import { renderChangeTile, renderEnteredTile } from "../components/summary_tiles.js";
import { renderWeekdayGrid } from "../components/weekday_grid.js";
import {
  NO_QUEUES_TEXT,
  NO_ZONES_TEXT,
  renderDwellTable,
  renderQueueTable,
} from "../components/zone_tables.js";
import { buildUrl, fetchItems } from "../lib/api.js";
import { WEEK_DAYS, countDays } from "../lib/dates.js";
import {
  NO_DATA,
  formatClockTime,
  formatCount,
  formatDateRange,
  formatDay,
  formatWeekday,
} from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { LiveStream } from "../lib/live_stream.js";
import { getParameter } from "../lib/location.js";
import { Query, refreshPeriodically, throttleCalls } from "../lib/query.js";

const LIVE_REFRESH_INTERVAL_MS = 3_000;
const REFRESH_INTERVAL_MS = 60_000;

const siteName = getParameter("site");
const totalsQuery = createRangeQuery("/ranking");
const busiestHourQuery = createRangeQuery("/busiest-hour");
const zonesQuery = createRangeQuery("/zones");
const heatMapsQuery = createRangeQuery("/heat-maps");
const countsQuery = new Query(() =>
  isHourlyComparison() ? fetchHourlyComparison([getSite()]) : fetchRows("/counts", getRange(), getInterval()),
);
const conversionQuery = new Query(() =>
  fetchRows("/conversion", getConversionRange(), getConversionInterval()),
);
const dailyConversionQuery = createRangeQuery("/conversion", { interval: "day" });
const weekdayQuery = new Query(() => fetchItems("/weekday-hours", { site: siteName, ...getWeekdayRange() }));
const alertsQuery = new Query(() => fetchItems("/alerts", { site: siteName, state: "open" }));
const rangeQueries = [
  totalsQuery,
  busiestHourQuery,
  zonesQuery,
  heatMapsQuery,
  countsQuery,
  conversionQuery,
  dailyConversionQuery,
  weekdayQuery,
];

const refreshLiveQueries = throttleCalls(() => {
  if (includesToday()) [totalsQuery, busiestHourQuery, countsQuery].forEach((query) => query.refresh());
}, LIVE_REFRESH_INTERVAL_MS);
const stream = new LiveStream(["overview", "occupancy", "devices", "alerts"], {
  site: siteName,
  onEvent(topic) {
    if (topic === "overview") refreshLiveQueries();
    if (topic === "alerts") alertsQuery.refresh();
  },
});

function getSite() {
  return context.sites.get(siteName);
}

function getRange() {
  return getSelectedRange(getSite().today);
}

function getInterval() {
  return getSelectedInterval(getRange());
}

/** A visit and its purchase often fall into different hours, so conversion uses days at the least. */
function getConversionInterval() {
  return ["week", "month"].includes(getInterval()) ? getInterval() : "day";
}

/** Till data is imported after the day has ended. */
function getConversionRange() {
  return isToday() ? getPresetRange("7d", getSite().today) : getRange();
}

function getWeekdayRange() {
  return countDays(getRange()) < WEEK_DAYS ? getPresetRange("7d", getSite().today) : getRange();
}

function includesToday() {
  return getRange().to >= getSite().today;
}

function isToday() {
  return getRange().from === getSite().today && getRange().to === getSite().today;
}

function isHourlyComparison() {
  return isToday() && getInterval() === "hour";
}

function createRangeQuery(path, parameters = {}) {
  return new Query(() => fetchItems(path, { site: siteName, ...getRange(), ...parameters }));
}

async function fetchRows(path, range, interval) {
  const items = await fetchItems(path, { site: siteName, ...range, interval });
  return trimClosedRows(selectStartedItems(labelItems(items, interval, range), range.to >= getSite().today));
}

function loadRangeQueries() {
  rangeQueries.forEach((query) => query.load());
}

function renderBusiestHourTile([hour]) {
  if (!hour) return renderTile("Busiest hour", NO_DATA);
  const day = countDays(getRange()) > 1 ? html` <small>${formatDay(hour.start)}</small>` : nothing;
  const detail = html`${renderLabelledCoverage(hour.coverage)} ${formatCount(hour.entered)} entered`;
  return renderTile("Busiest hour", html`${formatClockTime(hour.start)}${day}`, detail);
}

function renderTiles() {
  const totals = (isToday() ? stream.items.overview : totalsQuery.value)?.[0];
  const renderPending = (label, query) => renderTile(label, "…", query.error ?? nothing);
  const changeLabel = isToday()
    ? `Against last ${formatWeekday(getSite().today)}`
    : `Against the ${describePreviousPeriod(getRange()).toLowerCase()}`;
  const enteredLabel = isToday() ? "Entered today" : "Entered";
  const conversionTile = dailyConversionQuery.value
    ? renderConversionTile(dailyConversionQuery.value)
    : renderPending("Conversion", dailyConversionQuery);
  return html`
    <div class="tiles">
      ${totals ? renderEnteredTile(enteredLabel, totals) : renderPending(enteredLabel, totalsQuery)}
      ${totals ? renderChangeTile(changeLabel, totals) : renderPending(changeLabel, totalsQuery)}
      ${busiestHourQuery.value ? renderBusiestHourTile(busiestHourQuery.value) : renderPending("Busiest hour", busiestHourQuery)}
      ${isToday() ? renderSiteOccupancyTile(stream.items.occupancy?.[0]) : conversionTile}
    </div>
  `;
}

function renderCountsCard(parameters) {
  const changeInterval = () => [countsQuery, conversionQuery].forEach((query) => query.load());
  const controls = [
    renderIntervalPicker(getRange(), changeInterval),
    renderCsvLink("/counts", { ...parameters, interval: getInterval() }),
  ];
  const previousLabel = isHourlyComparison() ? `Last ${formatWeekday(getSite().today)}` : null;
  const content = renderQuery(
    countsQuery,
    (rows) => renderCountsChart(rows, previousLabel),
    "The site has not been open in this period.",
  );
  return renderCard({ title: "Entries", subtitle: formatDateRange(getRange()), controls }, content);
}

function renderDevices() {
  const { devices } = stream.items;
  if (devices === null) return LOADING;
  return devices.length
    ? renderDeviceTable(devices, { hasSiteColumn: false })
    : renderEmpty("No device of this site has connected.");
}

function renderSiteHeading(site) {
  const openState = site.is_open ? renderBadge("Open", "ok") : renderBadge("Closed", "neutral");
  return renderHeading({
    title: site.display_name,
    subtitle: html`${openState} ${[site.region, `Times in ${site.timezone}`].filter(Boolean).join(" · ")}`,
    parent: { url: "/", label: "Overview" },
    controls: isAdmin()
      ? html`<a class="button" href=${buildUrl("/site-settings", { site: siteName })}>Settings</a>`
      : nothing,
  });
}

function renderContent() {
  if (!getSite()) return renderUnknownSite(siteName);
  const parameters = { site: siteName, ...getRange() };
  const hasAlerts = alertsQuery.value?.length > 0;
  return html`
    ${renderSiteHeading(getSite())}
    ${hasAlerts ? renderCard({ title: "Needs attention", className: "attention" }, renderAlertTable(alertsQuery)) : nothing}
    ${renderRangePicker(getSite().today, loadRangeQueries)} ${renderTiles()} ${renderCountsCard(parameters)}
    <div class="columns">
      ${renderCard(
        { title: "Weekday and hour", subtitle: `Mean entries, ${formatDateRange(getWeekdayRange())}` },
        renderQuery(weekdayQuery, renderWeekdayGrid, "There are no counts in this period."),
      )}
      ${renderCard(
        { title: "Heat map", subtitle: "Where people spent time, in the camera’s image" },
        renderQuery(
          heatMapsQuery,
          renderHeatMaps,
          "There is no heat map for this period. Set “analytics.heat_map” on a device.",
        ),
      )}
    </div>
    <div class="columns">
      ${renderCard({ title: "Dwell", controls: renderCsvLink("/zones", parameters) }, renderQuery(zonesQuery, renderDwellTable, NO_ZONES_TEXT))}
      ${renderCard({ title: "Queues", controls: renderCsvLink("/zones", parameters) }, renderQuery(zonesQuery, renderQueueTable, NO_QUEUES_TEXT))}
    </div>
    ${renderCard(
      {
        title: "Conversion",
        subtitle: `Sales per entry, ${formatDateRange(getConversionRange())}`,
        controls: renderCsvLink("/conversion", {
          site: siteName,
          ...getConversionRange(),
          interval: getConversionInterval(),
        }),
      },
      renderQuery(conversionQuery, renderConversionChart, "The site has not been open in this period."),
    )}
    ${renderCard({ title: "Devices" }, renderDevices())}
  `;
}

function initialize() {
  if (!getSite()) return;
  stream.start();
  loadRangeQueries();
  refreshPeriodically(rangeQueries, REFRESH_INTERVAL_MS);
}

startPage({ renderContent, initialize, stream });
