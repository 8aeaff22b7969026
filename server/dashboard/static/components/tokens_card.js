// Lists, creates and revokes API tokens and sign links.
import { Action } from "../lib/action.js";
import { fetchItems, sendRequest } from "../lib/api.js";
import { formatDate, formatIdentifier } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { Query } from "../lib/query.js";
import { renderCard, renderOptions, renderQuery, renderTable } from "./elements.js";
import { readGrant, renderGrantFields } from "./grant_fields.js";
import { formatSiteLimit, getSiteEntries, getSiteName } from "./layout.js";

export const tokensQuery = new Query(() => fetchItems("/tokens"));
const tokenChange = new Action(() => tokensQuery.refresh());
let createdToken = null;

async function createToken(body) {
  createdToken = await sendRequest("POST", "/tokens", { body });
}

function createApiToken(formData) {
  return createToken({ name: formData.get("name"), ...readGrant(formData) });
}

function createSignLink(formData) {
  const site = formData.get("site");
  return createToken({ name: `Sign: ${getSiteName(site)}`, role: "sign", sites: [site] });
}

async function revokeToken({ id, name }) {
  if (!confirm(`Revoke the token ${name}?`)) return null;
  await sendRequest("DELETE", `/tokens/${id}`);
  createdToken = null;
  return `The token ${name} is revoked.`;
}

const COLUMNS = [
  { label: "Name", className: "name", render: (token) => html`<b>${token.name}</b>` },
  { label: "Role", render: (token) => formatIdentifier(token.role) },
  { label: "Sites", className: "name", render: (token) => formatSiteLimit(token.sites) },
  { label: "Created", render: (token) => formatDate(token.created) },
  {
    label: "Actions",
    className: "number actions",
    render: (token) =>
      html`<button class="destructive" @click=${() => tokenChange.runChange(() => revokeToken(token))}>
        Revoke
      </button>`,
  },
];

function renderCreatedToken({ role, token }) {
  const isSign = role === "sign";
  const secret = isSign ? `${location.origin}/sign#${token}` : token;
  return html`
    <div class="form notice ok screen-only" role="status">
      <label>
        ${isSign ? "New sign link" : "New token"}. Copy it now: it is shown only once.
        <input class="secret" readonly .value=${secret} @focus=${(event) => event.target.select()} />
      </label>
      ${isSign ? html`<a href=${secret} target="_blank">Open the sign</a>` : nothing}
    </div>
  `;
}

function renderForms() {
  return html`
    <details class="screen-only">
      <summary>Add a sign link</summary>
      <form
        class="form"
        aria-label="Add a sign link"
        @submit=${tokenChange.createSubmitListener(createSignLink)}
      >
        <div class="fields">
          <label
            >Site<select name="site" required>
              ${renderOptions(getSiteEntries())}
            </select></label
          >
        </div>
        <div class="controls"><button class="primary">Create sign link</button></div>
      </form>
    </details>
    <details class="screen-only">
      <summary>Add an API token</summary>
      <form
        class="form"
        aria-label="Add an API token"
        @submit=${tokenChange.createSubmitListener(createApiToken)}
      >
        <div class="fields">
          <label>Name<input name="name" required /></label>${renderGrantFields()}
        </div>
        <div class="controls"><button class="primary">Create token</button></div>
      </form>
    </details>
  `;
}

export function renderTokensCard() {
  const renderTokens = (tokens) =>
    renderTable(COLUMNS, tokens, { getKey: (token) => token.id, className: "stacked" });
  return renderCard(
    { title: "Tokens and signs", subtitle: "A sign link shows one site’s occupancy and nothing else" },
    [
      renderQuery(tokensQuery, renderTokens, "There is no token."),
      renderForms(),
      tokenChange.renderResult(),
      createdToken ? renderCreatedToken(createdToken) : nothing,
    ],
  );
}
