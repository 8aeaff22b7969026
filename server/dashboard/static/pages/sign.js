// The full-screen occupancy sign. Its token is the URL's fragment, which no server log receives.
import { ApiError, sendRequest } from "../lib/api.js";
import { formatCount, formatDayAndTime } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { mountView, requestUpdate } from "../lib/view.js";

const POLL_INTERVAL_MS = 500;
const POLL_TIMEOUT_MS = 5_000;
const REJECTED_STATUSES = [401, 403];

let occupancy = null;
let pollError = null;

async function pollOccupancy() {
  try {
    occupancy = await sendRequest("GET", "/sign", {
      token: location.hash.slice(1),
      timeoutMs: POLL_TIMEOUT_MS,
    });
    pollError = null;
  } catch (error) {
    pollError = error instanceof ApiError ? error : new ApiError("The response was incomplete.", null);
    if (REJECTED_STATUSES.includes(pollError.status)) occupancy = null;
  }
  requestUpdate();
  setTimeout(pollOccupancy, POLL_INTERVAL_MS);
}

function renderScreen(className, content) {
  const enterFullScreen = () => document.documentElement.requestFullscreen();
  return html`
    <main class="sign ${className}">
      <h1>${occupancy?.display_name ?? "Occupancy"}</h1>
      ${content}
      ${document.fullscreenEnabled ? html`<button @click=${enterFullScreen}>Full screen</button>` : nothing}
    </main>
  `;
}

function renderMessage(message, caption) {
  return renderScreen(
    "",
    html`<p class="instruction" role="status">${message}</p>
      <p class="caption">${caption}</p>`,
  );
}

function renderStale() {
  const reason = pollError ? "No connection to the server." : "Not every door is up to date.";
  const age = occupancy?.updated
    ? html`<br />Last complete count: ${formatDayAndTime(occupancy.updated)}`
    : nothing;
  return renderMessage("Count out of date", html`${reason}${age}`);
}

function renderCurrent({ inside, capacity }) {
  const caption = capacity === null ? "inside now" : `inside now, of at most ${formatCount(capacity)}`;
  const count = html`<div>
    <p class="count">${formatCount(inside)}</p>
    <p class="caption">${caption}</p>
  </div>`;
  if (capacity === null) return renderScreen("", count);
  const isFull = inside >= capacity;
  const instruction = html`<p class="instruction" role="status">
    ${isFull ? "Please wait" : "Please enter"}
  </p>`;
  return renderScreen(isFull ? "full" : "open", [instruction, count]);
}

function renderSign() {
  if (REJECTED_STATUSES.includes(pollError?.status)) {
    return renderMessage("Link not valid", "An administrator can create a sign link on the page Access.");
  }
  if (occupancy === null && pollError === null) return renderMessage("Connecting…", "");
  const isStale = pollError !== null || occupancy.is_stale || occupancy.inside === null;
  return isStale ? renderStale() : renderCurrent(occupancy);
}

mountView(renderSign);
pollOccupancy();
