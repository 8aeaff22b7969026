// The fields for the role and the site limit of a user or token.
import { formatIdentifier } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { ApiError } from "../lib/api.js";
import { renderOptions } from "./elements.js";
import { getSiteEntries, isUnlimitedAdmin } from "./layout.js";

const ROLES = ["viewer", "admin"];

/** `grant` has the initial `role` and `sites`. */
export function renderGrantFields(grant = { role: "viewer", sites: [] }) {
  const siteEntries = new Map(getSiteEntries());
  // A limit can name a site that has not connected yet.
  for (const site of grant.sites ?? []) siteEntries.set(site, siteEntries.get(site) ?? site);
  const renderSite = ([site, name]) =>
    html`<label class="inline"
      ><input
        type="checkbox"
        name="sites"
        value=${site}
        ?checked=${grant.sites?.includes(site)}
      />${name}</label
    >`;
  const allSites = html`<label class="inline"
    ><input type="checkbox" name="all_sites" ?checked=${grant.sites === null} /><b
      >All sites, also future ones</b
    ></label
  >`;
  return html`
    <label
      >Role<select name="role">
        ${renderOptions(
          ROLES.map((role) => [role, formatIdentifier(role)]),
          grant.role,
        )}
      </select></label
    >
    <fieldset class="checkboxes">
      <legend>Sites</legend>
      ${isUnlimitedAdmin() ? allSites : nothing} ${[...siteEntries].map(renderSite)}
    </fieldset>
  `;
}

/** Return the `role` and `sites` of `renderGrantFields`. Throws ApiError if no site is selected. */
export function readGrant(formData) {
  const sites = formData.has("all_sites") ? null : formData.getAll("sites");
  if (sites?.length === 0) throw new ApiError("Select at least one site.", null);
  return { role: formData.get("role"), sites };
}
