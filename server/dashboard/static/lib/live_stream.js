// Keeps the items of the live stream's topics current, and reconnects.
import { buildApiUrl, fetchSession } from "./api.js";
import { requestUpdate } from "./view.js";

// The server sends a heartbeat every 5 s.
const SILENCE_TIMEOUT_MS = 12_000;
const RECONNECT_DELAY_MS = 2_000;

export class LiveStream {
  /** "idle" until `start`, then "connecting", "live" or "disconnected". */
  state = "idle";
  /** The Date of the last event, or null. */
  lastEventTime = null;
  /** The items of each topic. A topic is null until its first event. */
  items = {};
  /** The items of /totals, which arrive with the topic "overview". */
  totals = null;
  #url;
  #onEvent;
  #source = null;
  #timer = null;

  /** `site` limits the stream to one site. `onEvent(topic)` is called after `items` has changed. */
  constructor(topics, { site = null, onEvent = () => {} } = {}) {
    for (const topic of topics) this.items[topic] = null;
    this.#url = buildApiUrl("/live", { topic: topics, site });
    this.#onEvent = onEvent;
  }

  start() {
    this.state = "connecting";
    // Browsers allow 6 HTTP/1.1 connections to a host, so hidden tabs must not hold one.
    document.addEventListener("visibilitychange", () =>
      document.hidden ? this.#suspend() : this.#connect(),
    );
    this.#connect();
  }

  #connect() {
    this.#close();
    this.#source = new EventSource(this.#url);
    for (const topic of Object.keys(this.items)) {
      let isFirstEvent = true;
      this.#source.addEventListener(topic, (event) => {
        if (isFirstEvent) this.items[topic] = [];
        isFirstEvent = false;
        this.#applyEvent(topic, JSON.parse(event.data));
      });
    }
    this.#source.addEventListener("heartbeat", () => this.#recordActivity());
    this.#source.addEventListener("error", () => this.#handleDisconnection());
    this.#restartSilenceTimer();
  }

  #suspend() {
    this.#close();
    if (this.state === "live") this.state = "connecting";
    requestUpdate();
  }

  #close() {
    this.#source?.close();
    clearTimeout(this.#timer);
  }

  #applyEvent(topic, { sites, items, totals }) {
    const replacedSites = new Set(sites);
    const unchangedItems = this.items[topic].filter((item) => !replacedSites.has(item.site));
    this.items[topic] = [...unchangedItems, ...items];
    this.totals = totals ?? this.totals;
    this.#recordActivity();
    this.#onEvent(topic);
  }

  #recordActivity() {
    this.state = "live";
    this.lastEventTime = new Date();
    this.#restartSilenceTimer();
    requestUpdate();
  }

  #restartSilenceTimer() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#handleDisconnection(), SILENCE_TIMEOUT_MS);
  }

  #handleDisconnection() {
    this.#close();
    this.state = "disconnected";
    requestUpdate();
    this.#timer = setTimeout(() => this.#connect(), RECONNECT_DELAY_MS);
    // EventSource hides the HTTP status. This request redirects if the login has ended.
    fetchSession().catch(() => {});
  }
}
