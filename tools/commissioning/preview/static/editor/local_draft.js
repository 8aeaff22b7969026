// A copy of the draft in this browser, which outlasts a network drop and the preview itself.
// Every device has the same address through the tunnel, so a copy belongs to one version of one settings file.

function getStorageKey(baseDigest) {
  return `draft ${baseDigest}`;
}

export function loadLocalDraft(baseDigest) {
  return JSON.parse(localStorage.getItem(getStorageKey(baseDigest)));
}

export function storeLocalDraft(baseDigest, layout) {
  localStorage.setItem(getStorageKey(baseDigest), JSON.stringify(layout));
}

export function removeLocalDraft(baseDigest) {
  localStorage.removeItem(getStorageKey(baseDigest));
}
