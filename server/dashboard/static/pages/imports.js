import { renderCard, renderOptions, renderQuery, renderTable } from "../components/elements.js";
import { renderImportPreview } from "../components/import_preview.js";
import {
  getSiteEntries,
  getSiteName,
  isAdmin,
  renderAdminOnly,
  renderHeading,
  startPage,
} from "../components/layout.js";
import { Action } from "../lib/action.js";
import { ApiError, fetchItems, sendRequest } from "../lib/api.js";
import { formatDate, formatDateRange, formatQuantity } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { Query } from "../lib/query.js";

const MAX_LISTED_SITES = 3;
const KINDS = {
  transactions: {
    label: "Till transactions",
    help: "For conversion. Columns: date, time, amount (one row for each sale), or date, transactions, revenue.",
  },
  history: {
    label: "A former counter’s history",
    help: "For the time before Transom. Columns: date, time (optional), in, out.",
  },
  corrections: {
    label: "Estimates for an outage",
    help: "The people who were not counted. They stay marked, and change no measured count. Columns: start, end, in, out, or date, in, out.",
  },
};
const DATE_ORDERS = [
  ["", "Automatic"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];

const importsQuery = new Query(() => fetchItems("/imports"));
const uploading = new Action();
const undoing = new Action(() => importsQuery.refresh());
let selectedKind = "transactions";
/** The previewed `request` and the server's `preview` of it, or null. */
let upload = null;

function sendUpload({ parameters, body }, isPreview) {
  return sendRequest("POST", "/imports", { parameters: { ...parameters, preview: isPreview }, body });
}

/** Return a copy of `file`, so that the saved bytes are those of the preview even if the file changes. */
async function copyFile(file) {
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new ApiError(`${file.name} has changed or cannot be read. Select it again.`, null);
  }
}

async function previewFile(formData) {
  upload = null;
  const file = formData.get("file");
  const parameters = {
    kind: formData.get("kind"),
    file_name: file.name,
    site: formData.get("site") || null,
    date_order: formData.get("date_order") || null,
  };
  const request = { parameters, body: await copyFile(file) };
  upload = { request, preview: await sendUpload(request, true) };
}

async function saveUpload() {
  const { request, preview } = upload;
  await sendUpload(request, false);
  upload = null;
  undoing.clearResult();
  await importsQuery.refresh();
  return `Imported ${formatQuantity(preview.row_count, "row")} from ${preview.file_name}.`;
}

function discardUpload() {
  upload = null;
  uploading.clearResult();
}

function changeForm(event) {
  selectedKind = event.currentTarget.elements.kind.value;
  discardUpload();
}

async function undoImport({ id, file_name: fileName }) {
  if (!confirm(`Remove everything that was imported from ${fileName}?`)) return null;
  await sendRequest("DELETE", `/imports/${id}`);
  uploading.clearResult();
  return `The import of ${fileName} is undone.`;
}

function formatSites({ sites }) {
  return sites.length > MAX_LISTED_SITES
    ? formatQuantity(sites.length, "site")
    : sites.map(({ site }) => getSiteName(site)).join(", ");
}

function formatDays({ sites }) {
  const days = sites.flatMap((site) => [site.first_day, site.last_day]).sort();
  return formatDateRange({ from: days[0], to: days.at(-1) });
}

const COLUMNS = [
  { label: "File", className: "name", render: (item) => html`<b>${item.file_name}</b>` },
  { label: "Content", render: (item) => KINDS[item.kind].label },
  { label: "Sites", className: "name", render: formatSites },
  { label: "Days", render: formatDays },
  { label: "Imported", className: "name", render: (item) => `${formatDate(item.created)} by ${item.actor}` },
  {
    label: "Actions",
    className: "number actions",
    render: (item) =>
      html`<button class="destructive" @click=${() => undoing.runChange(() => undoImport(item))}>
        Undo
      </button>`,
  },
];

function renderUploadForm() {
  const kindEntries = Object.entries(KINDS).map(([kind, { label }]) => [kind, label]);
  return html`
    <form class="form" @submit=${uploading.createSubmitListener(previewFile)} @change=${changeForm}>
      <div class="fields">
        <label
          >Content<select name="kind">
            ${renderOptions(kindEntries)}
          </select></label
        >
        <label
          >Site<select name="site">
            ${renderOptions([["", "From the file’s site column"], ...getSiteEntries()])}
          </select></label
        >
        <label
          >Dates<select name="date_order">
            ${renderOptions(DATE_ORDERS)}
          </select></label
        >
        <label>CSV file<input name="file" type="file" required /></label>
      </div>
      <p class="muted">${KINDS[selectedKind].help}</p>
      <div class="controls">
        <button class=${upload ? "" : "primary"}>${uploading.isPending ? "Working…" : "Preview"}</button>
      </div>
      ${uploading.renderResult()}
    </form>
  `;
}

function renderPreviewCard({ preview }) {
  const controls = html`
    <button class="primary" @click=${() => uploading.runChange(saveUpload)}>
      Import ${formatQuantity(preview.row_count, "row")}
    </button>
    <button @click=${discardUpload}>Cancel</button>
  `;
  return renderCard(
    { title: "Preview", subtitle: `${preview.file_name}. Nothing is saved yet`, controls },
    renderImportPreview(preview),
  );
}

function renderContent() {
  if (!isAdmin()) return renderAdminOnly();
  const renderImports = (items) =>
    renderTable(COLUMNS, items, { getKey: (item) => item.id, className: "stacked" });
  return [
    renderHeading({ title: "Imports" }),
    renderCard({ title: "New import", className: "screen-only" }, renderUploadForm()),
    upload ? renderPreviewCard(upload) : nothing,
    renderCard({ title: "Earlier imports" }, [
      undoing.renderResult(),
      renderQuery(importsQuery, renderImports, "Nothing has been imported."),
    ]),
  ];
}

startPage({ renderContent, initialize: () => isAdmin() && importsQuery.load() });
