// The player's buttons, slider and keys.
import { getElement } from "/shared/dom.js";
import { formatVideoTime } from "./format.js";

const SEEK_STEP_S = 2;

/** `speed` is the value of an option. */
export function setSpeed(speed) {
  getElement("speed").value = speed;
  getElement("speed").dispatchEvent(new Event("change"));
}

function changeSpeed(optionOffset) {
  const { options, selectedIndex } = getElement("speed");
  setSpeed((options[selectedIndex + optionOffset] ?? options[selectedIndex]).value);
}

/** Runs the action for a pressed key while the element `viewId` is shown, until `signal` aborts. */
export function addKeyActions(viewId, actionsByKey, signal) {
  const handleKey = (event) => {
    const action = actionsByKey[event.key.toLowerCase()];
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || hasModifier || getElement(viewId).closest("[hidden]")) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", handleKey, { signal });
}

/** Connects the controls to `player`, until `signal` aborts. */
export function connectPlayerControls(player, signal) {
  const addListener = (id, type, listener) => getElement(id).addEventListener(type, listener, { signal });
  const togglePlaying = () => player.setPlaying(!player.isPlaying);
  const readOptions = () => {
    player.speed = Number(getElement("speed").value);
    player.skipsIdle = getElement("skip-idle").checked;
  };
  readOptions();
  getElement("position").max = player.times.length - 1;
  addListener("speed", "change", readOptions);
  addListener("skip-idle", "change", readOptions);
  addListener("play", "click", togglePlaying);
  addListener("stage", "click", togglePlaying);
  addListener("back", "click", () => player.seekBy(-SEEK_STEP_S));
  addListener("forward", "click", () => player.seekBy(SEEK_STEP_S));
  // Seeking only on release keeps a drag from requesting hundreds of frames.
  addListener("position", "input", () => player.isPlaying && player.setPlaying(false));
  addListener("position", "change", (event) => player.seekFrame(Number(event.target.value)));
  addKeyActions("player-view", {
    " ": togglePlaying,
    arrowleft: () => player.seekBy(-SEEK_STEP_S),
    arrowright: () => player.seekBy(SEEK_STEP_S),
    ",": () => player.stepBy(-1),
    ".": () => player.stepBy(1),
    "-": () => changeSpeed(-1),
    "+": () => changeSpeed(1),
    "=": () => changeSpeed(1),
  }, signal);
  let shownIndex = null;
  player.addEventListener("change", () => {
    getElement("play").textContent = player.isPlaying ? "Pause" : "Play";
    if (player.index === shownIndex) return;
    shownIndex = player.index;
    getElement("position").value = shownIndex;
    getElement("time").textContent = `${formatVideoTime(player.t)} / ${formatVideoTime(player.duration)}`;
  }, { signal });
}
