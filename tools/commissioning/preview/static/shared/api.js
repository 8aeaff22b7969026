// Authorized requests to the device.
const DEFAULT_TIMEOUT_MS = 6000;
const RETRY_DELAY_MS = 500;
const HTTP_FORBIDDEN = 403;

/** The device did not answer. It may or may not have carried out the request. */
export class ConnectionError extends Error {}

/** The device rejected the request. The message is meant for the user. */
export class RequestError extends Error {}

/** The device does not accept this browser's session key. */
export class SessionError extends RequestError {}

export function sleep(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

async function sendRequest(path, body, { timeoutMs = DEFAULT_TIMEOUT_MS, headers = {} }, readResponse) {
  let response;
  let result;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}`, ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    result = await (response.ok ? readResponse(response) : response.json());
  } catch (cause) {
    throw new ConnectionError("The device does not answer.", { cause });
  }
  if (response.status === HTTP_FORBIDDEN) throw new SessionError(result.error);
  if (!response.ok) throw new RequestError(result.error);
  return result;
}

/** Sends `body` as JSON to a route. `path` is relative to the page. Options: `timeoutMs`, `headers`. */
export function postJson(path, body, options = {}) {
  return sendRequest(path, body, options, (response) => response.json());
}

/** Like `postJson`, for a route that returns a `Content`. */
export function postForBlob(path, body, options = {}) {
  return sendRequest(path, body, options, (response) => response.blob());
}

/** Calls `send` until the device answers. The request must be idempotent. */
export async function retryUntilAnswered(send, onFailure = () => {}) {
  while (true) {
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      onFailure(error);
      await sleep(RETRY_DELAY_MS);
    }
  }
}
