// Step 3: repeats each disagreement with its person highlighted, and lets the installer correct the mark.
import { getElement, setMessage } from "/shared/dom.js";
import { formatVideoTime } from "./format.js";
import { drawHighlight, drawLines } from "./overlay.js";
import { setSpeed } from "./player_controls.js";

const LOOP_MARGIN_S = 2.5;
const TEXTS_BY_KIND = {
  missed: { title: "Missed", correction: "Remove my mark" },
  false: { title: "False count", correction: "Add my mark" },
  "wrong direction": { title: "Wrong direction", correction: "Reverse my mark" },
  "wrong time": { title: "Wrong time", correction: "Move my mark" },
};

export class ReviewView {
  #recording;
  #player;
  #disagreements = [];
  #index = 0;

  /** Connects the elements until `signal` aborts. `onCorrected` reloads the review, and `onFinished` ends it. */
  constructor({ recording, player, marking, signal }, { onCorrected, onFinished }) {
    this.#recording = recording;
    this.#player = player;
    const addClickListener = (id, listener) => getElement(id).addEventListener("click", listener, { signal });
    addClickListener("previous", () => this.#select(this.#index - 1));
    addClickListener("next", () => (this.#isLast ? onFinished() : this.#select(this.#index + 1)));
    addClickListener("correct", () => {
      marking.replaceMark(this.#selected.mark, this.#selected.count);
      onCorrected();
    });
    player.addEventListener("change", () => {
      if (player.loopRange) drawHighlight(this.#selected, player.t, recording.aspect);
    }, { signal });
  }

  get #selected() {
    return this.#disagreements[this.#index];
  }

  get #isLast() {
    return this.#index >= this.#disagreements.length - 1;
  }

  /** Shows the route's `review`, at the same position as before. */
  show(review) {
    this.#disagreements = review.disagreements;
    // The speed of the marking can omit the few frames that show a crossing.
    if (this.#player.speed > 1) setSpeed("1");
    const warnings = review.unjudged.map((name) => `${name} has no marks, so it is not judged.`);
    setMessage(getElement("unjudged"), warnings.join(" "));
    this.#select(Math.max(Math.min(this.#index, this.#disagreements.length - 1), 0));
  }

  #select(index) {
    this.#index = index;
    const disagreement = this.#selected;
    getElement("previous").hidden = index === 0;
    getElement("next").textContent = this.#isLast ? "Certificate" : "Next";
    getElement("correct").hidden = !disagreement;
    getElement("review-position").hidden = !disagreement;
    drawLines(this.#recording, disagreement?.line);
    if (!disagreement) {
      getElement("review-title").textContent = "No disagreement";
      getElement("review-reason").textContent = "Every mark matches a count, and every count a mark.";
      this.#player.loopRange = [0, this.#player.duration];
      this.#player.seekFrame(this.#player.index ?? 0);
      return;
    }
    const { kind, t, line, mark, count, reason } = disagreement;
    const { title, correction } = TEXTS_BY_KIND[kind];
    getElement("review-position").textContent = `Disagreement ${index + 1} of ${this.#disagreements.length}`;
    getElement("review-title").textContent = `${title}: ${line} ${(mark ?? count).dir} at ${formatVideoTime(t)}`;
    getElement("review-reason").textContent = reason;
    getElement("correct").textContent = correction;
    const times = [mark?.t ?? t, t];
    this.#player.loopRange = [Math.min(...times) - LOOP_MARGIN_S, Math.max(...times) + LOOP_MARGIN_S];
    this.#player.isPlaying = true;
    this.#player.seekFrame(this.#player.findIndex(this.#player.loopRange[0]));
  }
}
