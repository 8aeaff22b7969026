import { renderPasswordField, renderUsernameField, startCredentialsPage } from "../components/credentials.js";
import { sendRequest } from "../lib/api.js";
import { html } from "../lib/html.js";
import { getParameter } from "../lib/location.js";

/** Return the parameter `next` if it is a path of this server, and the overview otherwise. */
function getNextUrl() {
  const path = getParameter("next") ?? "";
  return location.origin + (/^\/[^/\\]/.test(path) ? path : "/");
}

startCredentialsPage({
  title: "Log in",
  explanation: html`There is no default password. Until the first user exists,
    <code>transom serve</code> prints a set-up link.`,
  fields: [renderUsernameField(), renderPasswordField("Password", "password", "current-password")],
  buttonLabel: "Log in",
  async onSubmit(formData) {
    await sendRequest("POST", "/login", { body: Object.fromEntries(formData) });
    location.replace(getNextUrl());
  },
});
