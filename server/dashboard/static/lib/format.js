// Formats values as text. Times are shown in the time zone of their site.
import { parseWallClock } from "./dates.js";

const LOCALE = "en-GB";
export const NO_DATA = "No data";

function createNumberFormatter(options) {
  const format = new Intl.NumberFormat(LOCALE, options);
  return (value) => (value === null || value === undefined ? NO_DATA : format.format(value));
}

function createTimeFormatter(options) {
  const format = new Intl.DateTimeFormat(LOCALE, { timeZone: "UTC", ...options });
  return (time) => format.format(parseWallClock(time));
}

const DAY_OPTIONS = { weekday: "short", day: "numeric", month: "short" };
const CLOCK_OPTIONS = { hour: "2-digit", minute: "2-digit" };
const PERCENT_OPTIONS = { style: "percent", maximumFractionDigits: 1 };

export const formatCount = createNumberFormatter({ maximumFractionDigits: 0 });
export const formatDecimal = createNumberFormatter({ maximumFractionDigits: 1 });
export const formatAmount = createNumberFormatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const formatPercent = createNumberFormatter(PERCENT_OPTIONS);
export const formatChange = createNumberFormatter({
  ...PERCENT_OPTIONS,
  minimumFractionDigits: 1,
  signDisplay: "exceptZero",
});
export const formatClockTime = createTimeFormatter(CLOCK_OPTIONS);
export const formatDay = createTimeFormatter(DAY_OPTIONS);
export const formatWeekday = createTimeFormatter({ weekday: "long" });
export const formatDate = createTimeFormatter({ day: "numeric", month: "short", year: "numeric" });
export const formatMonth = createTimeFormatter({ month: "short", year: "numeric" });
export const formatDayAndTime = createTimeFormatter({ ...DAY_OPTIONS, ...CLOCK_OPTIONS });
export const formatDateAndTime = createTimeFormatter({ dateStyle: "medium", timeStyle: "short" });

export function formatDateRange(range) {
  return range.from === range.to
    ? formatDate(range.from)
    : `${formatDate(range.from)} to ${formatDate(range.to)}`;
}

export function formatHour(hour) {
  return `${String(hour).padStart(2, "0")}:00`;
}

export function formatDuration(durationS) {
  if (durationS === null) return NO_DATA;
  const totalS = Math.round(durationS);
  return totalS < 60 ? `${totalS} s` : `${Math.floor(totalS / 60)} min ${totalS % 60} s`;
}

export function formatMeasurement(value, unit) {
  return value === null ? NO_DATA : `${formatDecimal(value)} ${unit}`;
}

/** Return, for example, "1 site" or "3 sites". */
export function formatQuantity(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Return, for example, "Never seen" for "never_seen". */
export function formatIdentifier(identifier) {
  return identifier.charAt(0).toUpperCase() + identifier.slice(1).replaceAll("_", " ");
}

/** Return, for example, "UTC+01:00" for an ISO time with that offset. */
export function formatUtcOffset(time) {
  const offset = time.match(/[+-]\d{2}:\d{2}$/)?.[0] ?? "";
  return offset === "+00:00" ? "UTC" : `UTC${offset}`;
}
