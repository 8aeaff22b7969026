// The mean entries for each weekday and hour, as a shaded table.
import { WEEKDAY_NAMES } from "../lib/dates.js";
import { formatCount, formatHour, formatPercent } from "../lib/format.js";
import { html } from "../lib/html.js";
import { isIncomplete } from "../lib/totals.js";
import { renderEmpty } from "./elements.js";

// Between these opacities neither dark nor white text has enough contrast, so the scale skips them.
const MAX_LIGHT_OPACITY = 0.65;
const MIN_DARK_OPACITY = 0.92;
const MIN_OPACITY = 0.05;

function renderCell(item, maxEntered) {
  if (!item || item.coverage === null) return html`<td aria-label="Closed"></td>`;
  if (item.mean_entered === null) return html`<td class="missing" title="No data" aria-label="No data"></td>`;
  const scaledOpacity = MIN_OPACITY + ((1 - MIN_OPACITY) * item.mean_entered) / (maxEntered || 1);
  const isDark = scaledOpacity > (MAX_LIGHT_OPACITY + MIN_DARK_OPACITY) / 2;
  const opacity = isDark
    ? Math.max(scaledOpacity, MIN_DARK_OPACITY)
    : Math.min(scaledOpacity, MAX_LIGHT_OPACITY);
  return html`<td
    class="${isDark ? "dark" : ""} ${isIncomplete(item.coverage) ? "incomplete" : ""}"
    title="Coverage: ${formatPercent(item.coverage)}"
    .style=${`background: color-mix(in srgb, var(--accent) ${100 * opacity}%, transparent)`}
  >
    ${formatCount(item.mean_entered)}
  </td>`;
}

/** `items` come from /weekday-hours. Hours in which the site is never open are omitted. */
export function renderWeekdayGrid(items) {
  const openItems = items.filter((item) => item.coverage !== null);
  if (openItems.every((item) => item.mean_entered === null))
    return renderEmpty("No hour of this period has enough coverage.");
  const hours = [...new Set(openItems.map((item) => item.hour))].sort((first, second) => first - second);
  const maxEntered = Math.max(...openItems.map((item) => item.mean_entered));
  const findItem = (weekday, hour) =>
    openItems.find((item) => item.weekday === weekday && item.hour === hour);
  const renderRow = (name, weekday) =>
    html`<tr>
      <th scope="row">${name.slice(0, 3)}</th>
      ${hours.map((hour) => renderCell(findItem(weekday, hour), maxEntered))}
    </tr>`;
  return html`
    <div class="table-container">
      <table class="weekday-grid" .style=${`min-width: ${1.4 * (hours.length + 1)}rem`}>
        <thead>
          <tr>
            <th scope="col">Hour</th>
            ${hours.map((hour) => html`<th scope="col">${formatHour(hour).slice(0, 2)}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${WEEKDAY_NAMES.map(renderRow)}
        </tbody>
      </table>
    </div>
    <p class="legend">
      <span><span class="swatch incomplete"></span>Incomplete</span>
      <span><span class="swatch missing"></span>No data</span>
      <span>Blank: closed</span>
    </p>
  `;
}
