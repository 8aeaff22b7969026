// The frame of every page behind the login: navigation, connection state and heading.
import { Action } from "../lib/action.js";
import { fetchItems, fetchSession, sendRequest } from "../lib/api.js";
import { html, nothing } from "../lib/html.js";
import { Query, refreshPeriodically } from "../lib/query.js";
import { mountView } from "../lib/view.js";

const SITES_REFRESH_INTERVAL_MS = 30_000;
const RETRY_DELAY_MS = 5_000;
const STREAM_LABELS = { connecting: "Connecting", live: "Live", disconnected: "Not live" };
const NAVIGATION = [
  { label: "Overview", paths: ["/", "/site", "/site-settings"] },
  { label: "Devices", paths: ["/devices", "/device"] },
  { label: "Alerts", paths: ["/alerts"] },
  { label: "Imports", paths: ["/imports"], isAdminOnly: true },
  { label: "Access", paths: ["/access"], isAdminOnly: true },
];

/** The login, and the items of /sites by name. `startPage` fills it. */
export const context = { session: null, sites: new Map() };

const logout = new Action();

export const contextQuery = new Query(async () => {
  const [session, sites] = await Promise.all([fetchSession(), fetchItems("/sites")]);
  context.session = session;
  context.sites = new Map(sites.map((site) => [site.site, site]));
  return context;
});

export function isAdmin() {
  return context.session.role === "admin";
}

export function isUnlimitedAdmin() {
  return isAdmin() && context.session.sites === null;
}

export function getSiteName(site) {
  return context.sites.get(site)?.display_name ?? site;
}

async function logOut() {
  await sendRequest("POST", "/logout");
  location.assign("/login");
}

function renderNavigationLink({ label, paths }) {
  const isCurrent = paths.includes(location.pathname);
  return html`<a href=${paths[0]} aria-current=${isCurrent ? "page" : nothing}>${label}</a>`;
}

function renderHeader(stream) {
  const links = NAVIGATION.filter((link) => !link.isAdminOnly || isAdmin());
  return html`
    <header class="top-bar">
      <a class="skip-link" href="#main">Skip to content</a>
      <a class="brand" href="/"><img src="/static/icon.svg" alt="" />Transom</a>
      <nav aria-label="Main">${links.map(renderNavigationLink)}</nav>
      <div class="account">
        ${stream && stream.state !== "idle" ? html`<span class="stream ${stream.state}">${STREAM_LABELS[stream.state]}</span>` : nothing}
        <a href="/account" title="Account">${context.session.name}</a>
        <button class="link" @click=${() => logout.runChange(logOut)}>Log out</button>
      </div>
    </header>
  `;
}

function renderDisconnection({ lastEventTime }) {
  const age = lastEventTime ? `The figures are from ${lastEventTime.toLocaleTimeString()}.` : nothing;
  return html`<p class="notice error sticky" role="alert">
    No connection to the server. ${age} Reconnecting…
  </p>`;
}

function renderFrame(renderContent, stream) {
  if (context.session === null) {
    return html`<main><p class="notice error" role="alert">${contextQuery.error} Retrying…</p></main>`;
  }
  const isStale = stream?.state === "disconnected";
  return html`
    ${renderHeader(stream)} ${isStale ? renderDisconnection(stream) : nothing}
    <main id="main" tabindex="-1" class=${isStale ? "stale" : ""}>
      ${logout.renderResult()}${renderContent()}
    </main>
  `;
}

/** Load `context`, call `initialize`, and show `renderContent()`. `stream` is the page's LiveStream. */
export async function startPage({ renderContent, initialize = () => {}, stream = null }) {
  await contextQuery.load();
  if (context.session === null) {
    setTimeout(() => location.reload(), RETRY_DELAY_MS);
  } else {
    initialize();
    refreshPeriodically([contextQuery], SITES_REFRESH_INTERVAL_MS);
  }
  mountView(() => renderFrame(renderContent, stream));
}

export function renderHeading({ title, subtitle = nothing, parent = null, controls = nothing }) {
  document.title = `${title} · Transom`;
  return html`
    <div class="heading">
      <div>
        ${parent ? html`<a class="parent-link" href=${parent.url}>‹ ${parent.label}</a>` : nothing}
        <h1>${title}</h1>
        <p class="muted">${subtitle}</p>
      </div>
      <div class="controls">${controls}</div>
    </div>
  `;
}

export function renderUnavailable(title, explanation) {
  return renderHeading({ title, subtitle: explanation, parent: { url: "/", label: "Overview" } });
}

export function renderUnknownSite(site) {
  return renderUnavailable(
    "Site not found",
    `There is no site “${site ?? ""}”, or your login cannot read it.`,
  );
}

export function renderAdminOnly() {
  return renderUnavailable("Not permitted", "This page needs the role admin.");
}

/** `sites` is the site limit of a user or token, where null means no limit. */
export function formatSiteLimit(sites) {
  return sites === null ? "All sites" : sites.map(getSiteName).join(", ");
}

/** Return [site, display name] for each site, sorted by display name. */
export function getSiteEntries() {
  const entries = [...context.sites.keys()].map((site) => [site, getSiteName(site)]);
  return entries.sort((first, second) => first[1].localeCompare(second[1]));
}
