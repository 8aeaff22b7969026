// The frames of one recording, fetched in batches ahead of the playback.
import { callRoute } from "./device.js";

const BATCH_SIZE = 12;
const MAX_CACHED_FRAMES = 900;

export class FrameCache {
  #recordingId;
  /** A promise of each frame's data URL, by index, oldest request first. */
  #frames = new Map();

  constructor(recordingId) {
    this.#recordingId = recordingId;
  }

  /** Returns the data URL of `indices[0]`, and prefetches the others once a batch of them is missing. */
  getFrame(indices) {
    const missing = indices.filter((index) => !this.#frames.has(index));
    if (missing[0] === indices[0] || missing.length >= BATCH_SIZE) this.#fetchBatch(missing.slice(0, BATCH_SIZE));
    return this.#frames.get(indices[0]);
  }

  #fetchBatch(indices) {
    const batch = callRoute("frames", { id: this.#recordingId, indices });
    indices.forEach((index, position) => {
      const frame = batch.then((jpegs) => `data:image/jpeg;base64,${jpegs[position]}`);
      frame.catch(() => this.#frames.delete(index));
      this.#frames.set(index, frame);
    });
    for (const index of this.#frames.keys()) {
      if (this.#frames.size <= MAX_CACHED_FRAMES) break;
      if (!indices.includes(index)) this.#frames.delete(index);
    }
  }
}
