// Renders the page's root template again whenever its state changes.
import { render } from "./html.js";

let renderRoot = null;
let isUpdatePending = false;

export function mountView(renderFunction) {
  renderRoot = renderFunction;
  requestUpdate();
}

/** Schedule one render for all state changes of the current task. */
export function requestUpdate() {
  if (isUpdatePending || renderRoot === null) return;
  isUpdatePending = true;
  queueMicrotask(() => {
    isUpdatePending = false;
    render(renderRoot(), document.body);
  });
}
