// Step 1: starts or schedules a recording, and lists those on the device.
import { sleep } from "/shared/api.js";
import { appendElement, getElement, setMessage } from "/shared/dom.js";
import { callRoute, showError } from "./device.js";
import { formatDuration } from "./format.js";

const POLL_INTERVAL_MS = 1000;
const NON_BREAKING_HYPHEN = "\u2011";

function generateRecordingId() {
  return crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");
}

function describeRecording({ state, plannedS, elapsedS, sizeMb, expiry, endReason }) {
  if (state === "scheduled") return `Scheduled, ${formatDuration(plannedS)} long`;
  if (state === "recording") return `Recording, ${formatDuration(elapsedS)} of ${formatDuration(plannedS)}`;
  if (!sizeMb) return `Nothing was recorded${endReason && `: ${endReason}`}`;
  const expiryDate = expiry.slice(0, 10).replaceAll("-", NON_BREAKING_HYPHEN);
  return `${sizeMb.toFixed(1)} MiB, expires ${expiryDate}${endReason && `. It ended early: ${endReason}`}`;
}

export class RecordView {
  #onOpen;
  #listedStates = null;
  #pollId = 0;

  /** `onOpen` takes the ID of the recording to mark. */
  constructor(onOpen) {
    this.#onOpen = onOpen;
    getElement("start").oninput = () => this.#updateButton();
    getElement("record-form").onsubmit = (event) => {
      event.preventDefault();
      this.#scheduleRecording();
    };
  }

  /** Updates the list until the view is hidden. */
  async pollRecordings() {
    const pollId = ++this.#pollId;
    while (pollId === this.#pollId && !getElement("record-view").hidden) {
      const list = await callRoute("list");
      if (pollId === this.#pollId) this.#renderList(list);
      await sleep(POLL_INTERVAL_MS);
    }
  }

  #updateButton() {
    getElement("record").textContent = getElement("start").value ? "Schedule" : "Record now";
  }

  async #scheduleRecording() {
    const start = getElement("start").value || null;
    getElement("record").disabled = true;
    await this.#sendChange("schedule", { id: generateRecordingId(), durationS: 60 * getElement("minutes").value, start });
    getElement("record").disabled = false;
  }

  async #sendChange(path, body) {
    setMessage(getElement("record-error"), "");
    try {
      await callRoute(path, body);
      this.pollRecordings().catch(showError);
    } catch (error) {
      showError(error, "record-error");
    }
  }

  #renderList({ recordings, usedMb, limitMb, retentionDays, timezone }) {
    getElement("timezone").textContent = timezone;
    getElement("storage").textContent =
      `${usedMb} of ${limitMb} MiB are in use. A recording stays on the device, and is deleted after ${retentionDays} days.`;
    // The buttons are replaced only when they change, so that a tap or the focus is not lost.
    const states = JSON.stringify(recordings.map(({ id, state }) => [id, state]));
    if (states !== this.#listedStates) {
      this.#listedStates = states;
      getElement("recordings").replaceChildren();
      for (const recording of recordings) this.#appendItem(recording);
    }
    for (const recording of recordings) getElement(`state-${recording.id}`).textContent = describeRecording(recording);
  }

  #appendItem({ id, state, start, sizeMb }) {
    const item = appendElement(getElement("recordings"), "li");
    appendElement(appendElement(item, "div", {}, start), "p", { id: `state-${id}`, class: "hint" });
    if (state === "recording") appendElement(item, "button", {}, "Stop").onclick = () => this.#sendChange("stop", { id });
    if (state === "scheduled") appendElement(item, "button", {}, "Cancel").onclick = () => this.#sendChange("delete", { id });
    if (state !== "finished") return;
    appendElement(item, "button", {}, "Delete").onclick = () =>
      confirm(`Delete the recording of ${start}, and its marks?`) && this.#sendChange("delete", { id });
    if (sizeMb) appendElement(item, "button", { class: "primary" }, "Mark").onclick = () => this.#onOpen(id);
  }
}
