// The audit trail of a device's images.
import { formatCount, formatDateAndTime, formatIdentifier } from "../lib/format.js";
import { renderQuery, renderTable } from "./elements.js";

const PURPOSE_LABELS = { validation: "Validation recording", playback: "Playback of a recording" };
const COLUMNS = [
  { label: "Time", className: "time", render: (access) => formatDateAndTime(access.time) },
  { label: "Purpose", render: (access) => PURPOSE_LABELS[access.purpose] ?? formatIdentifier(access.purpose) },
  { label: "User", render: (access) => access.user },
  {
    label: "Images",
    className: "number",
    render: (access) => (access.images === null ? "End not reported" : formatCount(access.images)),
  },
];

/** Render a Query whose result is a list of image accesses. */
export function renderImageAccessTable(query) {
  const renderAccesses = (accesses) => renderTable(COLUMNS, accesses, { className: "stacked" });
  return renderQuery(query, renderAccesses, "This device has reported no snapshot, preview or recording.");
}
