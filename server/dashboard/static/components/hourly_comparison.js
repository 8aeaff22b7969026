// Today's entries by hour against the same weekday last week, summed over sites by local hour.
import { fetchItems } from "../lib/api.js";
import { HOUR_MS, WEEK_DAYS, addDays, parseWallClock } from "../lib/dates.js";
import { formatHour } from "../lib/format.js";
import { averageField, groupItems, sumField } from "../lib/totals.js";
import { selectStartedItems, trimClosedRows } from "./counts_chart.js";

const DAY_HOURS = 24;
const SUMMED_FIELDS = ["entered", "exited", "entered_outside_hours", "estimated_entered", "imported_entered"];

/** Return the hourly items of `sites`, `dayOffset` days from each site's today, grouped by hour of that day. */
async function fetchHours(sites, dayOffset) {
  const requests = [...groupItems(sites, (site) => site.today)].map(async ([today, sitesOfDay]) => {
    const date = addDays(today, dayOffset);
    const items = await fetchItems("/counts", {
      site: sitesOfDay.map(({ site }) => site),
      from: date,
      to: date,
      interval: "hour",
    });
    const itemsBySite = [...groupItems(items, (item) => item.site).values()];
    const startedItems = itemsBySite.flatMap((siteItems) => selectStartedItems(siteItems, dayOffset === 0));
    return startedItems.map((item) => ({
      ...item,
      hour: (parseWallClock(item.start) - Date.parse(date)) / HOUR_MS,
    }));
  });
  return groupItems((await Promise.all(requests)).flat(), (item) => item.hour);
}

/** Return the rows for `renderCountsChart`, without the closed hours at both ends. `sites` are items of /sites. */
export async function fetchHourlyComparison(sites) {
  const [currentHours, previousHours] = await Promise.all([
    fetchHours(sites, 0),
    fetchHours(sites, -WEEK_DAYS),
  ]);
  const hours = [...new Set([...currentHours.keys(), ...previousHours.keys()])].sort(
    (first, second) => first - second,
  );
  const firstUnfinishedHour = hours.find((hour) => currentHours.get(hour)?.some((item) => item.isUnfinished));
  const rows = hours.map((hour) => {
    const currentItems = currentHours.get(hour) ?? [];
    const previousItems = previousHours.get(hour) ?? [];
    return {
      ...Object.fromEntries(SUMMED_FIELDS.map((field) => [field, sumField(currentItems, field)])),
      label: formatHour(hour % DAY_HOURS),
      coverage: averageField(currentItems, "coverage"),
      isUnfinished: hour >= firstUnfinishedHour,
      isFuture: currentItems.length === 0,
      previousEntered: sumField(previousItems, "entered"),
      previousCoverage: averageField(previousItems, "coverage"),
    };
  });
  return trimClosedRows(rows);
}
