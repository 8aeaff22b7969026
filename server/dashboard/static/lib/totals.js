// Sums and means that keep unknown values apart from zero.

const MIN_COMPLETE_COVERAGE = Number(document.documentElement.dataset.minCompleteCoverage);

function getKnownValues(items, field) {
  return items.map((item) => item[field]).filter((value) => value !== null && value !== undefined);
}

/** Return the sum of `field` over `items`, or null if no item has a value. */
export function sumField(items, field) {
  const values = getKnownValues(items, field);
  return values.length ? values.reduce((sum, value) => sum + value) : null;
}

export function averageField(items, field) {
  const valueCount = getKnownValues(items, field).length;
  return valueCount ? sumField(items, field) / valueCount : null;
}

/** A null coverage means that no report is due, so nothing is missing. */
export function isIncomplete(coverage) {
  return coverage !== null && coverage < MIN_COMPLETE_COVERAGE;
}

/** Return a Map from each key to the items that have it, in order of first occurrence. */
export function groupItems(items, getKey) {
  const groups = new Map();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
