// Text for times and marks.

/** Formats seconds as m:ss.s, like the certificate. */
export function formatVideoTime(t) {
  const tenths = Math.round(t * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** Formats seconds as m:ss. */
export function formatDuration(durationS) {
  return formatVideoTime(Math.round(durationS)).slice(0, -2);
}
