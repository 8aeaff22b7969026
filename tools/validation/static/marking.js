// The marks of one recording. Each change is kept in the browser until the device has confirmed it.
import { callRoute } from "./device.js";
import { areMarksEqual, getMarkKey, mergeMarks } from "./mark_merge.js";

/** Dispatches `change` after each change of the marks, the watched seconds or `areMarksSaved`. */
export class Marking extends EventTarget {
  /** Why the device rejected the last save, or null. */
  error = null;
  #recordingId;
  /** The device's marking, as last received. */
  #stored;
  /** The marks of the last request, which the device may have stored without a response. */
  #sentMarks;
  #undoStack = [];
  #saving = null;

  constructor(recording) {
    super();
    this.#recordingId = recording.id;
    const draft = JSON.parse(localStorage.getItem(this.#storageKey));
    this.marks = draft?.marks ?? [];
    this.watchedSeconds = new Set(draft?.watchedSeconds);
    this.#sentMarks = draft?.sentMarks ?? [];
    this.#mergeStoredMarking(draft?.baseMarks ?? [], recording.marking);
    this.save();
  }

  get #storageKey() {
    return `marking-${this.#recordingId}`;
  }

  get areMarksSaved() {
    return areMarksEqual(this.#stored.marks, this.marks) && areMarksEqual(this.#sentMarks, this.marks);
  }

  get #hasChanges() {
    return !this.areMarksSaved || this.watchedSeconds.size > new Set(this.#stored.watchedSeconds).size;
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  /** Replaces one mark equal to `removed` with `added`. Either may be null. */
  replaceMark(removed, added) {
    const removedIndex = removed ? this.marks.map(getMarkKey).indexOf(getMarkKey(removed)) : -1;
    this.setMarks([...this.marks.filter((_, index) => index !== removedIndex), ...(added ? [added] : [])]);
  }

  setMarks(marks) {
    this.#undoStack.push(this.marks);
    this.marks = marks.sort((a, b) => a.t - b.t);
    this.#commitChange();
  }

  undo() {
    if (!this.canUndo) return;
    this.marks = this.#undoStack.pop();
    this.#commitChange();
  }

  /** Records that the playback went from `startT` to `endT`. It is saved with the next `save` or mark. */
  addWatchedRange(startT, endT) {
    const previousSize = this.watchedSeconds.size;
    for (let second = Math.floor(startT); second <= endT; second++) this.watchedSeconds.add(second);
    if (this.watchedSeconds.size > previousSize) this.#storeDraft();
  }

  /** Resolves when the device has confirmed every change so far, or has rejected one. */
  save() {
    this.#saving ??= this.#sendChanges().finally(() => (this.#saving = null));
    return this.#saving;
  }

  #commitChange() {
    this.#storeDraft();
    this.save();
  }

  #storeDraft() {
    const draft = { baseMarks: this.#stored.marks, sentMarks: this.#sentMarks, ...this.#export() };
    localStorage.setItem(this.#storageKey, JSON.stringify(draft));
    this.dispatchEvent(new Event("change"));
  }

  #export() {
    return { marks: this.marks, watchedSeconds: [...this.watchedSeconds] };
  }

  /** Takes over what another tab or browser has stored, and keeps the changes since `baseMarks`. */
  #mergeStoredMarking(baseMarks, stored) {
    const isAccepted = areMarksEqual(stored.marks, this.#sentMarks);
    const merged = mergeMarks(isAccepted ? stored.marks : baseMarks, this.marks, stored.marks);
    if (!areMarksEqual(merged, this.marks)) {
      this.marks = merged;
      // An undo would delete the merged marks.
      this.#undoStack = [];
    }
    for (const second of stored.watchedSeconds) this.watchedSeconds.add(second);
    this.#stored = stored;
    this.#sentMarks = stored.marks;
  }

  async #sendChanges() {
    // A change in the same task as this call joins the request.
    await new Promise((resolve) => setTimeout(resolve));
    this.error = null;
    try {
      while (this.#hasChanges) {
        const marking = { revision: this.#stored.revision + 1, ...this.#export() };
        this.#sentMarks = marking.marks;
        const stored = await callRoute("save", { id: this.#recordingId, marking });
        this.#mergeStoredMarking(this.#stored.marks, stored);
        this.#storeDraft();
      }
      localStorage.removeItem(this.#storageKey);
    } catch (error) {
      this.error = error;
    }
    this.dispatchEvent(new Event("change"));
  }
}
