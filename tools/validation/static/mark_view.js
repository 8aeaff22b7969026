// Step 2: marks crossings by key or tap. It never receives Transom's counts.
import { appendElement, getElement, setMessage } from "/shared/dom.js";
import { showError } from "./device.js";
import { formatDuration, formatVideoTime } from "./format.js";
import { drawHighlight, drawLines } from "./overlay.js";
import { addKeyActions } from "./player_controls.js";
import { drawTimeline } from "./timeline.js";

export class MarkView {
  #recording;
  #player;
  #marking;
  #listedMarks = null;
  #resumeIndex;

  /** Connects the elements until `signal` aborts. `onFinished` opens the review. */
  constructor({ recording, player, marking, signal }, onFinished) {
    this.#recording = recording;
    this.#player = player;
    this.#marking = marking;
    this.#resumeIndex = player.findIndexShownAt(this.#listUnwatchedSeconds()[0] ?? 0);
    const addListener = (id, type, listener) => getElement(id).addEventListener(type, listener, { signal });
    getElement("line").replaceChildren(...recording.lines.map(({ name }) => new Option(name, name)));
    getElement("line-label").hidden = recording.lines.length < 2;
    addListener("line", "change", () => this.#render());
    addListener("mark-in", "click", () => this.#addMark("in"));
    addListener("mark-out", "click", () => this.#addMark("out"));
    addListener("undo", "click", () => marking.undo());
    addListener("start-review", "click", () => this.confirmFinished() && onFinished());
    addKeyActions("mark-view", {
      i: (event) => event.repeat || this.#addMark("in"),
      o: (event) => event.repeat || this.#addMark("out"),
      u: () => marking.undo(),
    }, signal);
    marking.addEventListener("change", () => this.#render(), { signal });
    player.addEventListener("played", ({ detail }) => marking.addWatchedRange(...detail), { signal });
    player.addEventListener("change", () => this.#handlePlayerChange(), { signal });
  }

  show() {
    this.#setWarning("");
    this.#player.loopRange = null;
    this.#player.seekFrame(this.#resumeIndex);
    drawHighlight(null);
    this.#render();
  }

  /** Returns whether the marking may end. If movement is left to watch, the first call only warns. */
  confirmFinished() {
    const unwatched = this.#listUnwatchedSeconds();
    if (!unwatched.length || !getElement("unwatched").hidden) return true;
    this.#player.stop();
    this.#player.seekFrame(this.#player.findIndexShownAt(unwatched[0]));
    const duration = formatDuration(unwatched.length);
    this.#setWarning(`${duration} with movement was not played, starting here. People in it would be false counts.`);
    return false;
  }

  #setWarning(message) {
    setMessage(getElement("unwatched"), message);
    getElement("start-review").textContent = message ? "Review anyway" : "Review";
  }

  #listUnwatchedSeconds() {
    const seconds = new Set();
    for (const [startT, endT] of this.#player.activeRanges) {
      for (let second = Math.floor(startT); second < Math.floor(endT); second++) seconds.add(second);
    }
    return [...seconds].filter((second) => !this.#marking.watchedSeconds.has(second));
  }

  #addMark(dir) {
    if (this.#player.index === null) return;
    this.#marking.replaceMark(null, { t: this.#player.t, line: getElement("line").value, dir });
  }

  #handlePlayerChange() {
    if (this.#player.loopRange) return;
    this.#resumeIndex = this.#player.index ?? this.#resumeIndex;
    if (this.#player.isPlaying) this.#setWarning("");
    else this.#marking.save();
  }

  #render() {
    const marking = this.#marking;
    const lineName = getElement("line").value;
    drawTimeline(this.#player, marking);
    if (marking.error) showError(marking.error);
    if (getElement("mark-view").hidden) return;
    drawLines(this.#recording, lineName);
    for (const dir of ["in", "out"]) {
      const count = marking.marks.filter((mark) => mark.line === lineName && mark.dir === dir).length;
      getElement(`${dir}-count`).textContent = `${count} marked`;
    }
    getElement("undo").disabled = !marking.canUndo;
    getElement("save-state").textContent = marking.areMarksSaved ? "Saved" : "Not saved yet";
    if (marking.marks !== this.#listedMarks) this.#renderMarkList();
  }

  #renderMarkList() {
    this.#listedMarks = this.#marking.marks;
    getElement("marks").replaceChildren();
    for (const mark of this.#listedMarks) {
      const item = appendElement(getElement("marks"), "li");
      const text = `${formatVideoTime(mark.t)} ${mark.line} ${mark.dir}`;
      appendElement(item, "button", {}, text).onclick = () => this.#player.seekFrame(this.#player.findIndex(mark.t));
      const deleteButton = appendElement(item, "button", { "aria-label": `Delete ${text}` }, "Delete");
      deleteButton.onclick = () => this.#marking.replaceMark(mark, null);
    }
  }
}
