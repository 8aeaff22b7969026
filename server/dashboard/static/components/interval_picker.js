// The interval of a site's counts. It is stored in the query parameter `interval`.
import { countDays } from "../lib/dates.js";
import { getParameter, setParameters } from "../lib/location.js";
import { renderToggleGroup } from "./elements.js";

// An interval is offered for ranges of up to `maxDays`, and is the default for up to `maxDefaultDays`.
const INTERVALS = [
  { name: "15m", label: "15 min", maxDays: 7, maxDefaultDays: 0 },
  { name: "hour", label: "Hour", maxDays: 31, maxDefaultDays: 2 },
  { name: "day", label: "Day", maxDays: 731, maxDefaultDays: 92 },
  { name: "week", label: "Week", maxDays: Infinity, maxDefaultDays: 366 },
  { name: "month", label: "Month", maxDays: Infinity, maxDefaultDays: Infinity },
];

function getOfferedIntervals(range) {
  return INTERVALS.filter((interval) => countDays(range) <= interval.maxDays);
}

export function getSelectedInterval(range) {
  const intervals = getOfferedIntervals(range);
  const selected = intervals.find((interval) => interval.name === getParameter("interval"));
  return (selected ?? intervals.find((interval) => countDays(range) <= interval.maxDefaultDays)).name;
}

export function renderIntervalPicker(range, onChange) {
  const options = Object.fromEntries(getOfferedIntervals(range).map(({ name, label }) => [name, label]));
  return renderToggleGroup("Interval", options, getSelectedInterval(range), (interval) => {
    setParameters({ interval });
    onChange();
  });
}
