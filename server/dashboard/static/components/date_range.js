// The date range of a page. It is stored in the query parameters `range`, or `from` and `to`.
import { WEEK_DAYS, addDays, countDays } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { getParameter, setParameters } from "../lib/location.js";
import { renderToggleGroup } from "./elements.js";

const ISO_DATE = /^\d{4}-\d{2}-\d{2}$/;
// Each preset gives its first and last day as the number of days before today.
const PRESETS = {
  today: { label: "Today", firstDaysAgo: 0, lastDaysAgo: 0 },
  yesterday: { label: "Yesterday", firstDaysAgo: 1, lastDaysAgo: 1 },
  "7d": { label: "7 days", firstDaysAgo: 7, lastDaysAgo: 1 },
  "28d": { label: "28 days", firstDaysAgo: 28, lastDaysAgo: 1 },
};
const PRESET_LABELS = Object.fromEntries(
  Object.entries(PRESETS).map(([name, preset]) => [name, preset.label]),
);

function isDate(text) {
  return ISO_DATE.test(text) && !Number.isNaN(Date.parse(text));
}

/** Return the name of the selected preset, or null for explicit dates. */
export function getSelectedPreset() {
  if (isDate(getParameter("from")) && isDate(getParameter("to"))) return null;
  const name = getParameter("range");
  return Object.hasOwn(PRESETS, name) ? name : "today";
}

export function getPresetRange(name, today) {
  const preset = PRESETS[name];
  return { from: addDays(today, -preset.firstDaysAgo), to: addDays(today, -preset.lastDaysAgo) };
}

/** Return the selected range as inclusive ISO dates. `today` is the current business day. */
export function getSelectedRange(today) {
  const name = getSelectedPreset();
  if (name !== null) return getPresetRange(name, today);
  const [from, to] = [getParameter("from"), getParameter("to")].sort();
  return { from, to };
}

export function renderPresetButtons(onChange) {
  return renderToggleGroup("Period", PRESET_LABELS, getSelectedPreset(), (name) => {
    setParameters({ range: name, from: null, to: null, interval: null });
    onChange();
  });
}

export function renderRangePicker(today, onChange) {
  const range = getSelectedRange(today);
  const applyDates = (event) => {
    event.preventDefault();
    setParameters({ ...Object.fromEntries(new FormData(event.target)), range: null, interval: null });
    onChange();
  };
  return html`
    <div class="controls range-picker">
      ${renderPresetButtons(onChange)}
      <form class="controls" @submit=${applyDates}>
        <input type="date" name="from" aria-label="From" required max=${today} .value=${range.from} />
        <input type="date" name="to" aria-label="To" required max=${today} .value=${range.to} />
        <button>Show</button>
      </form>
    </div>
  `;
}

/** Name the period with which the API compares `range`: the range, shifted back by whole weeks. */
export function describePreviousPeriod(range) {
  const weekCount = Math.ceil(countDays(range) / WEEK_DAYS);
  return weekCount === 1 ? "Week before" : `${weekCount} weeks before`;
}
