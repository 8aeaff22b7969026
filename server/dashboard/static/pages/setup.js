import {
  readNewPassword,
  renderNewPasswordFields,
  renderUsernameField,
  startCredentialsPage,
} from "../components/credentials.js";
import { sendRequest } from "../lib/api.js";
import { html } from "../lib/html.js";

startCredentialsPage({
  title: "Create the first administrator",
  explanation: html`The set-up link works once. If a user exists already, <a href="/login">log in</a>.`,
  fields: [renderUsernameField(), renderNewPasswordFields()],
  buttonLabel: "Create and log in",
  async onSubmit(formData) {
    const body = {
      token: location.hash.slice(1),
      username: formData.get("username"),
      password: readNewPassword(formData),
    };
    await sendRequest("POST", "/setup", { body });
    location.replace("/");
  },
});
