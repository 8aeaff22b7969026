/**
 * Makes the children of `parent` match `items`. An element whose key remains is reused, and keeps the focus.
 * `create(item)` appends a new element to `parent` and returns it; `update(element, item)` sets its content.
 */
export function updateChildren(parent, items, { getKey, create, update }) {
  const keys = new Set(items.map(getKey));
  const elementsByKey = new Map([...parent.children].map((element) => [element.dataset.key, element]));
  for (const [key, element] of elementsByKey) {
    if (!keys.has(key)) element.remove();
  }
  items.forEach((item, index) => {
    const element = elementsByKey.get(getKey(item)) ?? create(item);
    element.dataset.key = getKey(item);
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index]);
    update(element, item);
  });
}
