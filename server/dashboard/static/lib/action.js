// The state of a change that the user requests.
import { ApiError } from "./api.js";
import { html, nothing } from "./html.js";
import { requestUpdate } from "./view.js";

export class Action {
  isPending = false;
  error = null;
  confirmation = null;
  #onSuccess;

  constructor(onSuccess = () => {}) {
    this.#onSuccess = onSuccess;
  }

  /** Await `performChange`, which can return a confirmation text. Does nothing while one is pending. */
  async runChange(performChange) {
    if (this.isPending) return;
    this.isPending = true;
    this.clearResult();
    try {
      this.confirmation = (await performChange()) ?? null;
      await this.#onSuccess();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.error = error.message;
    } finally {
      this.isPending = false;
      requestUpdate();
    }
  }

  clearResult() {
    this.error = null;
    this.confirmation = null;
    requestUpdate();
  }

  /** Return a `submit` listener that calls `performChange(formData, formElement)`. */
  createSubmitListener(performChange) {
    return (event) => {
      event.preventDefault();
      const form = event.target;
      this.runChange(() => performChange(new FormData(form), form));
    };
  }

  renderResult() {
    if (this.error) return html`<p class="notice error" role="alert">${this.error}</p>`;
    if (this.confirmation) return html`<p class="notice ok" role="status">${this.confirmation}</p>`;
    return nothing;
  }
}
