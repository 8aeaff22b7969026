// The client of the HTTP API.

const API_PREFIX = "/api/v1";
const REQUEST_TIMEOUT_MS = 60_000;
const PAGE_SIZE = 10_000;

let csrfToken = null;

export class ApiError extends Error {
  /** `status` is the HTTP status, or null if there was no response. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Return `path` with a query string. An array repeats its parameter; null and undefined omit it. */
export function buildUrl(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  return String(query) ? `${path}?${query}` : path;
}

export function buildApiUrl(path, parameters) {
  return buildUrl(API_PREFIX + path, parameters);
}

/**
 * Send a request and return the decoded response, or null for status 204.
 * `body` is a Blob, which is sent as it is, or a value to encode as JSON. Throws ApiError.
 */
export async function sendRequest(
  method,
  path,
  { parameters, body, token, timeoutMs = REQUEST_TIMEOUT_MS } = {},
) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = {};
  if (isJson) headers["Content-Type"] = "application/json";
  if (csrfToken) headers["X-CSRF-Token"] = csrfToken;
  if (token) headers.Authorization = `Bearer ${token}`;
  let response;
  try {
    response = await fetch(buildApiUrl(path, parameters), {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
      cache: "no-store",
      signal: AbortSignal.timeout(timeoutMs),
    });
  } catch {
    throw new ApiError("The server did not respond.", null);
  }
  if (response.ok) return response.status === 204 ? null : response.json();
  // A reverse proxy's error page is not JSON.
  const content = await response.json().catch(() => ({}));
  throw new ApiError(content.detail ?? `The server returned status ${response.status}.`, response.status);
}

/** Return the items of all pages of a list. */
export async function fetchItems(path, parameters = {}) {
  const items = [];
  let cursor = null;
  do {
    const page = await sendRequest("GET", path, { parameters: { ...parameters, limit: PAGE_SIZE, cursor } });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor !== null);
  return items;
}

/** Return the first `limit` items of a list. */
export async function fetchFirstItems(path, limit, parameters = {}) {
  const page = await sendRequest("GET", path, {
    parameters: { ...parameters, limit: Math.min(limit, PAGE_SIZE) },
  });
  return page.items;
}

/** Return the current login. If it has ended, navigate to the login page and throw. */
export async function fetchSession() {
  try {
    const session = await sendRequest("GET", "/session");
    csrfToken = session.csrf_token;
    return session;
  } catch (error) {
    if (error.status === 401)
      location.assign(buildUrl("/login", { next: location.pathname + location.search }));
    throw error;
  }
}
