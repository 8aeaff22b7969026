import { readNewPassword, renderNewPasswordFields, renderPasswordField } from "../components/credentials.js";
import { renderCard } from "../components/elements.js";
import { context, formatSiteLimit, renderHeading, startPage } from "../components/layout.js";
import { Action } from "../lib/action.js";
import { fetchSession, sendRequest } from "../lib/api.js";
import { formatIdentifier } from "../lib/format.js";
import { html } from "../lib/html.js";

const passwordChange = new Action();

async function changePassword(formData, form) {
  const body = {
    current_password: formData.get("current_password"),
    new_password: readNewPassword(formData),
  };
  await sendRequest("POST", "/password", { body });
  // The change replaces the session and its CSRF token.
  await fetchSession();
  form.reset();
  return "The password is changed.";
}

function renderContent() {
  const { name, role, sites } = context.session;
  const form = html`
    <form class="form" @submit=${passwordChange.createSubmitListener(changePassword)}>
      ${renderPasswordField("Current password", "current_password", "current-password")}
      ${renderNewPasswordFields()} ${passwordChange.renderResult()}
      <button class="primary">Change password</button>
    </form>
  `;
  return [
    renderHeading({ title: name, subtitle: `${formatIdentifier(role)} · ${formatSiteLimit(sites)}` }),
    renderCard({ title: "Password", className: "narrow" }, form),
  ];
}

startPage({ renderContent });
