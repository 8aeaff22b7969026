// Arithmetic on ISO dates (YYYY-MM-DD), independent of the browser's time zone.

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
export const WEEK_DAYS = 7;
export const WEEKDAY_NAMES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

export function addDays(date, dayCount) {
  return new Date(Date.parse(date) + dayCount * DAY_MS).toISOString().slice(0, 10);
}

/** Return the number of days in `range`, whose `from` and `to` are inclusive. */
export function countDays(range) {
  return (Date.parse(range.to) - Date.parse(range.from)) / DAY_MS + 1;
}

/** Return a Date whose UTC fields are the site's wall-clock time. `time` is an ISO date or time. */
export function parseWallClock(time) {
  return new Date(time.length > 10 ? `${time.slice(0, 19)}Z` : time);
}
