// Lists, creates, changes and deletes users.
import { Action } from "../lib/action.js";
import { fetchItems, sendRequest } from "../lib/api.js";
import { formatDate, formatIdentifier } from "../lib/format.js";
import { html, repeat } from "../lib/html.js";
import { Query } from "../lib/query.js";
import { renderPasswordField, renderUsernameField } from "./credentials.js";
import { renderCard, renderQuery, renderTable } from "./elements.js";
import { readGrant, renderGrantFields } from "./grant_fields.js";
import { formatSiteLimit } from "./layout.js";

export const usersQuery = new Query(() => fetchItems("/users"));
const userChange = new Action(() => usersQuery.refresh());
let editedUser = null;

function selectUser(user) {
  editedUser = user;
  userChange.clearResult();
}

async function createUser(formData, form) {
  const body = {
    username: formData.get("username"),
    password: formData.get("password"),
    ...readGrant(formData),
  };
  await sendRequest("POST", "/users", { body });
  form.reset();
  return `The user ${body.username} is created.`;
}

async function updateUser(formData) {
  const { id, username } = editedUser;
  await sendRequest("PUT", `/users/${id}`, {
    body: { password: formData.get("password") || undefined, ...readGrant(formData) },
  });
  editedUser = null;
  return `The user ${username} is saved.`;
}

async function deleteUser({ id, username }) {
  if (!confirm(`Delete the user ${username}?`)) return null;
  await sendRequest("DELETE", `/users/${id}`);
  editedUser = null;
  return `The user ${username} is deleted.`;
}

const COLUMNS = [
  { label: "Username", className: "name", render: (user) => html`<b>${user.username}</b>` },
  { label: "Role", render: (user) => formatIdentifier(user.role) },
  { label: "Sites", className: "name", render: (user) => formatSiteLimit(user.sites) },
  { label: "Created", render: (user) => formatDate(user.created) },
  {
    label: "Actions",
    className: "number actions",
    render: (user) => html`
      <button @click=${() => selectUser(user)}>Edit</button>
      <button class="destructive" @click=${() => userChange.runChange(() => deleteUser(user))}>Delete</button>
    `,
  },
];

function renderCreationForm() {
  return html`
    <details class="screen-only">
      <summary>Add a user</summary>
      <form class="form" aria-label="Add a user" @submit=${userChange.createSubmitListener(createUser)}>
        <div class="fields">
          ${renderUsernameField("off")}
          ${renderPasswordField("Password (12 characters or more)", "password", "new-password")}
          ${renderGrantFields()}
        </div>
        <div class="controls"><button class="primary">Create user</button></div>
      </form>
    </details>
  `;
}

function renderEditForm(user) {
  return html`
    <form class="form" aria-label="Edit a user" @submit=${userChange.createSubmitListener(updateUser)}>
      <h3>Edit ${user.username}</h3>
      <div class="fields">
        <label
          >New password (optional)<input name="password" type="password" autocomplete="new-password"
        /></label>
        ${renderGrantFields(user)}
      </div>
      <div class="controls">
        <button class="primary">Save user</button>
        <button type="button" @click=${() => selectUser(null)}>Cancel</button>
      </div>
    </form>
  `;
}

export function renderUsersCard() {
  const renderUsers = (users) =>
    renderTable(COLUMNS, users, { getKey: (user) => user.id, className: "stacked" });
  return renderCard({ title: "Users", subtitle: "A viewer reads. An admin also makes changes" }, [
    renderQuery(usersQuery, renderUsers, "There is no user."),
    // The key gives each user a new form, without the input that was typed for another.
    editedUser ? repeat([editedUser], (user) => user.id, renderEditForm) : renderCreationForm(),
    userChange.renderResult(),
  ]);
}
