// Helpers for building the page. Text is never parsed as markup.

export function getElement(id) {
  return document.getElementById(id);
}

/** Appends an element in the parent's namespace, HTML or SVG, and returns it. */
export function appendElement(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

/** Shows a message from the device, with its `quoted` parts as code. An empty one hides the element. */
export function setMessage(element, message) {
  element.hidden = !message;
  // Rewriting the same text would make a screen reader announce it again.
  if (element.dataset.message === message) return;
  element.dataset.message = message;
  element.replaceChildren();
  message.split("`").forEach((part, index) => appendElement(element, index % 2 ? "code" : "span", {}, part));
}
