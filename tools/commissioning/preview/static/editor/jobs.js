// Starts and polls the device's background jobs.
import { postJson, retryUntilAnswered, sleep } from "../shared/api.js";

const POLL_INTERVAL_MS = 400;

/** Starts the job `name` once, however often the request must be repeated. */
export function startJob(name, parameters = {}) {
  const requestId = crypto.getRandomValues(new Uint32Array(2)).join("-");
  return retryUntilAnswered(() => postJson(`${name}/start`, { requestId, ...parameters }));
}

/** Returns the status of the job `name` once it is not running. */
export async function waitForJob(name, onProgress = () => {}) {
  while (true) {
    const status = await retryUntilAnswered(() => postJson(`${name}/status`));
    if (status.state !== "running") return status;
    onProgress(status);
    await sleep(POLL_INTERVAL_MS);
  }
}
