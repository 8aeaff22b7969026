import { renderCard, renderQuery } from "../components/elements.js";
import {
  context,
  contextQuery,
  getSiteName,
  isAdmin,
  renderAdminOnly,
  renderHeading,
  renderUnknownSite,
  startPage,
} from "../components/layout.js";
import { buildMapping, renderRowEditor } from "../components/row_editor.js";
import { Action } from "../lib/action.js";
import { fetchItems, sendRequest } from "../lib/api.js";
import { html, nothing } from "../lib/html.js";
import { buildSiteUrl, getParameter } from "../lib/location.js";
import { Query } from "../lib/query.js";

const GENERAL_FIELDS = [
  { name: "display_name", label: "Display name" },
  { name: "region", label: "Region", list: "regions" },
  { name: "timezone", label: "Time zone", list: "timezones", hint: "Empty: the devices’ time zone" },
  { name: "capacity", label: "Capacity", type: "number", hint: "Empty: no limit" },
  { name: "day_starts", label: "Business day starts", hint: "A whole hour, such as 04:00" },
  { name: "occupancy_reset", label: "Occupancy resets", hint: "A whole hour, such as 04:00" },
];
const OPENING_FIELDS = [
  { name: "days", label: "Days", placeholder: "mon-fri" },
  { name: "hours", label: "Hours", placeholder: "09:00-18:00" },
];
const HOLIDAY_FIELDS = [{ name: "date", label: "Date", type: "date" }];
const DOOR_FIELDS = [
  { name: "device", label: "Device", list: "devices" },
  { name: "lines", label: "Lines, separated by commas", placeholder: "door" },
];

const site = getParameter("site");
const saving = new Action(() => contextQuery.refresh());
const draftQuery = new Query(async () => {
  const [settings, devices] = await Promise.all([fetchSettings(), fetchItems("/devices", { site })]);
  return {
    settings,
    deviceNames: [...new Set([...devices.map(({ device }) => device), ...settings.retired])]
      .filter(Boolean)
      .sort(),
    openingRows: Object.entries(settings.opening_hours).map(([days, hours]) => ({ days, hours })),
    holidayRows: settings.holidays.map((date) => ({ date })),
    doorRows: Object.entries(settings.doors).map(([device, lines]) => ({ device, lines: lines.join(", ") })),
  };
});

function fetchSettings() {
  return sendRequest("GET", "/site-settings", { parameters: { site } });
}

function readField(formData, { name, type }) {
  const text = formData.get(name).trim();
  // JSON omits an undefined value, so the key gets its default.
  if (text === "") return undefined;
  return type === "number" ? Number(text) : text;
}

function readSettings(draft, formData) {
  const splitLines = (text) =>
    text
      .split(",")
      .map((line) => line.trim())
      .filter(Boolean);
  return {
    ...Object.fromEntries(GENERAL_FIELDS.map((field) => [field.name, readField(formData, field)])),
    opening_hours: buildMapping(
      draft.openingRows.map((row) => [row.days, row.hours]),
      "Opening hours",
    ),
    holidays: draft.holidayRows.map((row) => row.date),
    doors: buildMapping(
      draft.doorRows.map((row) => [row.device, splitLines(row.lines)]),
      "Doors",
    ),
    retired: formData.getAll("retired"),
  };
}

/** Write only the keys that this form changed, so that another admin's change to other keys stays. */
async function saveSettings(formData) {
  const draft = draftQuery.value;
  const isChanged = ([key, value]) =>
    JSON.stringify(value) !== JSON.stringify(draft.settings[key] ?? undefined);
  const changes = Object.fromEntries(Object.entries(readSettings(draft, formData)).filter(isChanged));
  await sendRequest("PUT", "/site-settings", {
    parameters: { site },
    body: { ...(await fetchSettings()), ...changes },
  });
  Object.assign(draft.settings, changes);
  return "The settings are saved.";
}

function renderField(settings, { name, label, type = "text", list = nothing, hint = null }) {
  return html`
    <label>
      ${label}
      <input name=${name} type=${type} list=${list} value=${settings[name] ?? ""} />
      ${hint ? html`<small>${hint}</small>` : nothing}
    </label>
  `;
}

function renderSuggestions(id, values) {
  return html`<datalist id=${id}>${values.map((value) => html`<option value=${value}></option>`)}</datalist>`;
}

function renderRetiredDevices({ deviceNames, settings }) {
  const renderDevice = (device) =>
    html`<label class="inline"
      ><input
        type="checkbox"
        name="retired"
        value=${device}
        ?checked=${settings.retired.includes(device)}
      />${device}</label
    >`;
  return html`<div class="checkboxes">${deviceNames.map(renderDevice)}</div>`;
}

function renderForm(draft) {
  const regions = [...new Set([...context.sites.values()].map(({ region }) => region).filter(Boolean))];
  return html`
    <form
      class="form"
      @submit=${saving.createSubmitListener(saveSettings)}
      @input=${() => saving.clearResult()}
    >
      ${renderCard({ title: "General" }, html`<div class="fields">${GENERAL_FIELDS.map((field) => renderField(draft.settings, field))}</div>`)}
      <div class="columns wide-first">
        ${renderCard(
          {
            title: "Opening hours",
            subtitle:
              "Days: mon, mon-fri, daily, or a date such as 2030-12-24. Hours: 09:00-13:00, 14:00-18:00, or closed. An unlisted day is closed. Without a row, the site is always open.",
          },
          renderRowEditor(draft.openingRows, OPENING_FIELDS, "opening hours"),
        )}
        ${renderCard({ title: "Holidays", subtitle: "The site is closed on these dates." }, renderRowEditor(draft.holidayRows, HOLIDAY_FIELDS, "holiday"))}
      </div>
      <div class="columns wide-first">
        ${renderCard(
          { title: "Doors", subtitle: "The lines that lead outside. Without a row, every line is a door." },
          renderRowEditor(draft.doorRows, DOOR_FIELDS, "door"),
        )}
        ${renderCard({ title: "Retired devices", subtitle: "Their counts stay, and their silence is no fault." }, renderRetiredDevices(draft))}
      </div>
      ${renderSuggestions("regions", regions)} ${renderSuggestions("devices", draft.deviceNames)}
      ${renderSuggestions("timezones", Intl.supportedValuesOf("timeZone"))}
      <div class="controls save-bar"><button class="primary">Save</button>${saving.renderResult()}</div>
    </form>
  `;
}

function renderContent() {
  if (!context.sites.has(site)) return renderUnknownSite(site);
  if (!isAdmin()) return renderAdminOnly();
  return [
    renderHeading({
      title: "Site settings",
      subtitle: "A change applies at once, and to the whole history",
      parent: { url: buildSiteUrl(site), label: getSiteName(site) },
    }),
    renderQuery(draftQuery, renderForm),
  ];
}

startPage({ renderContent, initialize: () => context.sites.has(site) && draftQuery.load() });
