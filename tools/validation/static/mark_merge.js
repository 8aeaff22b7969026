// Compares and merges lists of marks. Equal marks can repeat, because two people can cross in one frame.

export function getMarkKey({ t, line, dir }) {
  return `${t} ${line} ${dir}`;
}

function groupMarks(marks) {
  const groups = new Map();
  for (const mark of marks) groups.set(getMarkKey(mark), [...(groups.get(getMarkKey(mark)) ?? []), mark]);
  return groups;
}

export function areMarksEqual(first, second) {
  return first.map(getMarkKey).sort().join() === second.map(getMarkKey).sort().join();
}

/** Returns `stored` with the changes from `base` to `local`. A change that `stored` has already is not repeated. */
export function mergeMarks(base, local, stored) {
  const [baseGroups, localGroups, storedGroups] = [base, local, stored].map(groupMarks);
  const merged = [...new Set([...localGroups.keys(), ...storedGroups.keys()])].flatMap((key) => {
    const isChanged = localGroups.get(key)?.length !== baseGroups.get(key)?.length;
    return (isChanged ? localGroups : storedGroups).get(key) ?? [];
  });
  return merged.sort((a, b) => a.t - b.t);
}
