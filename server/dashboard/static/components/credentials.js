// The fields for a username and a password, and the page that the login and the set-up share.
import { Action } from "../lib/action.js";
import { ApiError } from "../lib/api.js";
import { html } from "../lib/html.js";
import { mountView } from "../lib/view.js";

export function renderUsernameField(autocomplete = "username") {
  return html`<label
    >Username<input name="username" autocomplete=${autocomplete} autocapitalize="none" required
  /></label>`;
}

export function renderPasswordField(label, name, autocomplete) {
  return html`<label
    >${label}<input name=${name} type="password" autocomplete=${autocomplete} required
  /></label>`;
}

export function renderNewPasswordFields() {
  return html`
    ${renderPasswordField("New password (12 characters or more)", "new_password", "new-password")}
    ${renderPasswordField("Repeat the password", "repeated_password", "new-password")}
  `;
}

/** Return the password of `renderNewPasswordFields`. Throws ApiError if the two fields differ. */
export function readNewPassword(formData) {
  if (formData.get("new_password") !== formData.get("repeated_password")) {
    throw new ApiError("The two passwords differ.", null);
  }
  return formData.get("new_password");
}

export function startCredentialsPage({ title, explanation, fields, buttonLabel, onSubmit }) {
  const action = new Action();
  mountView(
    () => html`
      <main class="login">
        <p class="brand"><img src="/static/icon.svg" alt="" />Transom</p>
        <form class="card" @submit=${action.createSubmitListener(onSubmit)}>
          <h1>${title}</h1>
          ${fields} ${action.renderResult()}
          <button class="primary">${buttonLabel}</button>
        </form>
        <p class="muted">${explanation}</p>
      </main>
    `,
  );
}
