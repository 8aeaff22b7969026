// An editable list of rows, each with the same text inputs.
import { ApiError } from "../lib/api.js";
import { html, nothing, repeat } from "../lib/html.js";
import { requestUpdate } from "../lib/view.js";

/**
 * `rows` are objects that are changed in place. Each field has the `name` of its property, a `label`, and
 * optionally the `type`, `placeholder` and `list` of its input.
 */
export function renderRowEditor(rows, fields, noun) {
  const renderInput = (row, field) => html`
    <label>
      ${field.label}
      <input
        required
        type=${field.type ?? "text"}
        placeholder=${field.placeholder ?? nothing}
        list=${field.list ?? nothing}
        value=${row[field.name]}
        @input=${(event) => (row[field.name] = event.target.value.trim())}
      />
    </label>
  `;
  const removeRow = (row) => {
    rows.splice(rows.indexOf(row), 1);
    requestUpdate();
  };
  const addRow = () => {
    rows.push(Object.fromEntries(fields.map((field) => [field.name, ""])));
    requestUpdate();
  };
  const renderRow = (row) => html`
    <div class="editor-row">
      ${fields.map((field) => renderInput(row, field))}
      <button type="button" aria-label="Remove ${noun}" @click=${() => removeRow(row)}>Remove</button>
    </div>
  `;
  return html`
    ${repeat(rows, (row) => row, renderRow)}
    <div class="controls"><button type="button" @click=${addRow}>Add ${noun}</button></div>
  `;
}

/** Return an object from [key, value] entries. Throws ApiError if a key repeats, because a row would be lost. */
export function buildMapping(entries, sectionName) {
  const keys = entries.map(([key]) => key);
  const repeatedKey = keys.find((key, index) => keys.indexOf(key) !== index);
  if (repeatedKey !== undefined)
    throw new ApiError(`${sectionName}: “${repeatedKey}” has two rows. Combine them.`, null);
  return Object.fromEntries(entries);
}
