// The page's query parameters, which make every view a link, and the links between pages.
import { buildUrl } from "./api.js";

export function getParameter(name) {
  return new URLSearchParams(location.search).get(name);
}

/** Change query parameters without navigating. A null value removes its parameter. */
export function setParameters(parameters) {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, "", buildUrl(location.pathname, { ...current, ...parameters }));
}

export function buildSiteUrl(site) {
  return buildUrl("/site", { site });
}

export function buildDeviceUrl({ site, device }) {
  return buildUrl("/device", { site, device });
}
