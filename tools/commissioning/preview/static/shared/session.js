// The session that all pages share: the token exchange, the heartbeat, and the header that shows its state.
import { SessionError, postJson, retryUntilAnswered, sleep } from "./api.js";
import { appendElement, getElement, setMessage } from "./dom.js";

const HEARTBEAT_INTERVAL_MS = 2000;
const WARNING_REMAINING_S = 120;
const EXPIRED_MESSAGE = "The time limit was reached. Run `transom preview` again to continue.";

let deadlineMs = Infinity;

/** Dispatches `end` once, when the preview has ended. `hasEnded` is then true. */
export const session = Object.assign(new EventTarget(), { hasEnded: false });

export function endSession(message) {
  if (session.hasEnded) return;
  session.hasEnded = true;
  getElement("remaining").hidden = true;
  setMessage(getElement("connection"), message);
  session.dispatchEvent(new Event("end"));
}

function createHeader() {
  const header = document.createElement("header");
  document.body.prepend(header);
  const bar = appendElement(header, "div", { class: "bar" });
  appendElement(bar, "h1", {}, "Transom");
  appendElement(bar, "nav", { id: "pages", "aria-label": "Pages" });
  appendElement(bar, "span", { id: "remaining" });
  appendElement(header, "p", { id: "connection", role: "alert", hidden: "" });
}

function showLinks(links) {
  for (const { title, path } of links) {
    const link = appendElement(getElement("pages"), "a", { href: path }, title);
    if (path === location.pathname) link.setAttribute("aria-current", "page");
  }
}

function showDisconnection() {
  if (Date.now() > deadlineMs) endSession(EXPIRED_MESSAGE);
  if (!session.hasEnded) setMessage(getElement("connection"), "The device does not answer. Reconnecting…");
}

async function exchangeUrlToken() {
  // The nonce is stored, so that a reload can also repeat an exchange whose response was lost.
  const nonce = sessionStorage.getItem("nonce") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem("nonce", nonce);
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}`, "Session-Nonce": nonce };
  const { key } = await retryUntilAnswered(() => postJson("/session", undefined, { headers }), showDisconnection);
  sessionStorage.setItem("key", key);
  history.replaceState(null, "", location.pathname);
}

async function sendHeartbeat() {
  const state = await retryUntilAnswered(() => (session.hasEnded ? null : postJson("/heartbeat")), showDisconnection);
  if (session.hasEnded) return null;
  deadlineMs = Date.now() + 1000 * state.remainingS;
  setMessage(getElement("connection"), "");
  getElement("remaining").textContent = `${Math.ceil(state.remainingS / 60)} min left`;
  getElement("remaining").classList.toggle("warning", state.remainingS < WARNING_REMAINING_S);
  return state;
}

async function repeatHeartbeats() {
  while (!session.hasEnded) {
    await sleep(HEARTBEAT_INTERVAL_MS);
    await sendHeartbeat();
  }
}

/** A locked phone sends no heartbeat. A browser may refuse the wake lock, for example to save its battery. */
function keepScreenAwake() {
  if (!document.hidden && !session.hasEnded) navigator.wakeLock?.request("screen").catch(() => {});
}

/** Ends the session after a `SessionError`, and rethrows any other error. */
export function handleSessionError(error) {
  if (!(error instanceof SessionError)) throw error;
  endSession(error.message);
}

/** Adds the header, opens the session and keeps it alive. Returns whether this browser was admitted. */
export async function openSession() {
  createHeader();
  // A new preview's URL differs only in its fragment, which does not reload the page by itself.
  window.addEventListener("hashchange", () => location.reload());
  try {
    if (location.hash) await exchangeUrlToken();
    showLinks((await sendHeartbeat()).links);
  } catch (error) {
    handleSessionError(error);
    return false;
  }
  repeatHeartbeats().catch(handleSessionError);
  keepScreenAwake();
  document.addEventListener("visibilitychange", keepScreenAwake);
  return true;
}
