// One site's occupancy, which an admin can correct.
import { Action } from "../lib/action.js";
import { sendRequest } from "../lib/api.js";
import { NO_DATA, formatCount } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { renderBadge, renderTile } from "./elements.js";
import { isAdmin } from "./layout.js";

const correction = new Action();

function renderCorrectionForm(site) {
  const correctOccupancy = async (formData, form) => {
    await sendRequest("PUT", "/occupancy", {
      parameters: { site },
      body: { inside: Number(formData.get("inside")) },
    });
    form.reset();
    form.closest("details").open = false;
  };
  return html`
    <details class="correction screen-only">
      <summary>Correct</summary>
      <form class="form" @submit=${correction.createSubmitListener(correctOccupancy)}>
        <label>People inside<input name="inside" type="number" min="0" step="1" required /></label>
        <button class="primary">Set count</button>
        ${correction.renderResult()}
      </form>
    </details>
  `;
}

function renderState({ inside, capacity, is_stale: isStale }) {
  if (isStale) return renderBadge("Out of date", "warning");
  return capacity !== null && inside >= capacity
    ? renderBadge("Full", "error")
    : renderBadge("Up to date", "neutral");
}

/** `occupancy` is an item of /occupancy, or undefined while it is unknown. */
export function renderSiteOccupancyTile(occupancy) {
  if (occupancy === undefined) return renderTile("Inside now", NO_DATA);
  const capacity =
    occupancy.capacity === null ? nothing : html` <small>of ${formatCount(occupancy.capacity)}</small>`;
  const value = occupancy.inside === null ? NO_DATA : html`${formatCount(occupancy.inside)}${capacity}`;
  return renderTile("Inside now", value, [
    renderState(occupancy),
    isAdmin() ? renderCorrectionForm(occupancy.site) : nothing,
  ]);
}
