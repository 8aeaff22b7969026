// Requests to the validation routes. All are idempotent, so each is repeated until the device answers.
import { RequestError, SessionError, postJson, retryUntilAnswered } from "/shared/api.js";
import { getElement, setMessage } from "/shared/dom.js";
import { handleSessionError, session } from "/shared/session.js";

export function callRoute(path, body, { send = postJson, ...options } = {}) {
  return retryUntilAnswered(() => {
    if (session.hasEnded) throw new SessionError("The preview has ended.");
    return send(path, body, options);
  });
}

/** Shows a rejected request in the element `elementId`, and rethrows any other error. */
export function showError(error, elementId = "page-error") {
  if (error instanceof RequestError && !(error instanceof SessionError)) {
    setMessage(getElement(elementId), error.message.replace(/^./, (letter) => letter.toUpperCase()));
  } else {
    handleSessionError(error);
  }
}
