// Plays a recording frame by frame. Time advances only with the image on screen, so a stall cannot shift a mark.
import { sleep } from "/shared/api.js";
import { getElement } from "/shared/dom.js";
import { showError } from "./device.js";
import { FrameCache } from "./frame_cache.js";

const PREFETCH_FRAMES = 36;
const LOADING_DELAY_MS = 250;

/** Dispatches `change` after each change of the frame or the state, and `played` with the times just played. */
export class Player extends EventTarget {
  /** The frame on screen, or null before the first. */
  index = null;
  isPlaying = false;
  speed = 1;
  skipsIdle = true;
  /** The [start, end] times to repeat, or null. */
  loopRange = null;
  #cache;
  /** The frame that was last requested. Steps start from it, so that fast key presses add up. */
  #targetIndex = 0;
  #runId = 0;

  constructor(recording) {
    super();
    this.times = recording.times;
    this.activeRanges = recording.activeRanges;
    this.#cache = new FrameCache(recording.id);
  }

  get t() {
    return this.times[this.index ?? 0];
  }

  get duration() {
    return this.times.at(-1);
  }

  /** Returns the first frame at or after `t`, or else the last frame. */
  findIndex(t) {
    const index = this.times.findIndex((frameT) => frameT >= t);
    return index < 0 ? this.times.length - 1 : index;
  }

  /** Returns the frame that is on screen at `t`: the last one at or before it. */
  findIndexShownAt(t) {
    return Math.max(this.times.findLastIndex((frameT) => frameT <= t), 0);
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    const hasEnded = this.#targetIndex === this.times.length - 1;
    const isSeeking = this.index === null || this.#getNextIndex(this.index) !== this.#targetIndex;
    if (isPlaying) this.seekFrame(hasEnded ? 0 : this.#targetIndex);
    else this.seekFrame(isSeeking ? this.#targetIndex : this.index);
  }

  seekFrame(index) {
    this.#targetIndex = Math.min(Math.max(index, 0), this.times.length - 1);
    this.dispatchEvent(new Event("change"));
    this.#run(++this.#runId).catch((error) => {
      this.stop();
      showError(error);
    });
  }

  seekBy(offsetS) {
    this.seekFrame(this.findIndex(this.times[this.#targetIndex] + offsetS));
  }

  stepBy(frameCount) {
    const index = this.isPlaying ? this.index : this.#targetIndex;
    this.isPlaying = false;
    this.seekFrame(index + frameCount);
  }

  stop() {
    this.#runId++;
    this.#targetIndex = this.index ?? 0;
    this.isPlaying = false;
    getElement("loading").hidden = true;
    this.dispatchEvent(new Event("change"));
  }

  /** Returns the frame to show after `index`, or null at the end. A higher speed omits frames. */
  #getNextIndex(index) {
    const lastIndex = this.times.length - 1;
    if (this.loopRange && (index === lastIndex || this.times[index] >= this.loopRange[1])) {
      return this.findIndex(this.loopRange[0]);
    }
    if (index === lastIndex) return null;
    const stride = Math.max(Math.floor(this.speed), 1);
    const nextIndex = Math.min(index - (index % stride) + stride, lastIndex);
    if (!this.skipsIdle || this.loopRange) return nextIndex;
    const range = this.activeRanges.find(([, endT]) => endT >= this.times[index]);
    if (!range) return lastIndex;
    return range[0] > this.times[nextIndex] ? this.findIndex(range[0]) : nextIndex;
  }

  #listUpcomingIndices(firstIndex) {
    const indices = new Set();
    for (let index = firstIndex; index !== null && !indices.has(index); index = this.#getNextIndex(index)) {
      indices.add(index);
      if (indices.size === PREFETCH_FRAMES) break;
    }
    return [...indices];
  }

  async #loadFrame(index, runId) {
    const timer = setTimeout(() => (getElement("loading").hidden = runId !== this.#runId), LOADING_DELAY_MS);
    try {
      return await this.#cache.getFrame(this.#listUpcomingIndices(index));
    } finally {
      clearTimeout(timer);
    }
  }

  async #run(runId) {
    let previousIndex = null;
    let dueMs = 0;
    while (true) {
      const index = this.#targetIndex;
      const url = await this.#loadFrame(index, runId);
      // After a stall the playback resumes at its speed, and does not catch up.
      dueMs = Math.max(dueMs, performance.now());
      await sleep(dueMs - performance.now());
      if (runId !== this.#runId) return;
      this.#showFrame(index, url, previousIndex);
      const nextIndex = this.isPlaying ? this.#getNextIndex(index) : null;
      if (nextIndex === null) return this.stop();
      const frameCount = Math.min(Math.abs(nextIndex - index), Math.ceil(this.speed));
      dueMs += (1000 * frameCount * this.duration) / this.times.length / this.speed;
      this.#targetIndex = nextIndex;
      previousIndex = index;
    }
  }

  #showFrame(index, url, previousIndex) {
    getElement("frame").src = url;
    getElement("loading").hidden = true;
    this.index = index;
    if (previousIndex !== null && !this.loopRange) {
      this.dispatchEvent(new CustomEvent("played", { detail: [this.times[previousIndex], this.t] }));
    }
    this.dispatchEvent(new Event("change"));
  }
}
