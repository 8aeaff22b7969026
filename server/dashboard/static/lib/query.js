// The state of an asynchronous read.
import { ApiError } from "./api.js";
import { requestUpdate } from "./view.js";

export class Query {
  /** The result, or null while loading and after an error. */
  value = null;
  error = null;
  #fetchValue;
  #latestRequestId = 0;

  constructor(fetchValue) {
    this.#fetchValue = fetchValue;
  }

  /** Discard the result and fetch again. Call this when the parameters have changed. */
  load() {
    this.value = null;
    this.error = null;
    requestUpdate();
    return this.refresh();
  }

  /** Fetch again, and keep the previous result until the response arrives. The latest request wins. */
  async refresh() {
    const requestId = ++this.#latestRequestId;
    let value = null;
    let errorMessage = null;
    try {
      value = await this.#fetchValue();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      errorMessage = error.message;
    }
    if (requestId !== this.#latestRequestId) return;
    this.value = value;
    this.error = errorMessage;
    requestUpdate();
  }
}

/** Refresh `queries` every `intervalMs` while the page is visible, and when it becomes visible. */
export function refreshPeriodically(queries, intervalMs) {
  const refreshAll = () => {
    if (!document.hidden) queries.forEach((query) => query.refresh());
  };
  setInterval(refreshAll, intervalMs);
  document.addEventListener("visibilitychange", refreshAll);
}

/** Return a function that calls `callback` `intervalMs` later, and ignores further calls until then. */
export function throttleCalls(callback, intervalMs) {
  let timer = null;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      callback();
    }, intervalMs);
  };
}
