// Automatic set-up: its progress, and the proposal that the user can take in parts or as a whole.
import { postJson, retryUntilAnswered } from "../shared/api.js";
import { appendElement, getElement, setMessage } from "../shared/dom.js";
import { handleSessionError } from "../shared/session.js";
import { startJob, waitForJob } from "./jobs.js";
import { describeRings } from "./scale_panel.js";
import { appendShape } from "./shape_actions.js";
import { editLayout, state, updateState } from "./store.js";

const INTRODUCTION = "While people walk through, the device finds their size, a line, and things that always move.";

function moveOrAddLine(layout, line) {
  const lines = layout.shapes.filter(({ kind }) => kind === "line");
  if (lines.length === 1) Object.assign(lines[0], line);
  else appendShape(layout, "line", line);
}

const PARTS = {
  rings: {
    label: "Use the size",
    describe: ({ rings }) => describeRings(rings) + (rings.length === 2 ? " The view is tilted." : ""),
    apply: (layout, rings) => Object.assign(layout, { rings }),
  },
  line: {
    label: "Use the line",
    describe: ({ walkCount, crossingWalkCount }) => `${crossingWalkCount} of ${walkCount} walks cross the dashed line.`,
    apply: moveOrAddLine,
  },
  masks: {
    label: "Use the masks",
    describe: ({ masks }) => `${masks.length === 1 ? "One area moves" : `${masks.length} areas move`} without people.`,
    apply: (layout, masks) => masks.forEach((points) => appendShape(layout, "mask", { points })),
  },
};

function listUnusedParts() {
  return Object.keys(PARTS).filter((name) => state.proposal?.[name]);
}

function useParts(names) {
  const { proposal } = state;
  editLayout((layout) => names.forEach((name) => PARTS[name].apply(layout, structuredClone(proposal[name]))));
  showProposal({ ...proposal, ...Object.fromEntries(names.map((name) => [name, null])) });
}

function showProposal(proposal) {
  updateState({ proposal });
  const names = listUnusedParts();
  getElement("proposal").hidden = !proposal;
  getElement("use-proposal").hidden = !names.length;
  if (!proposal) return;
  const text = names.length ? "The proposal is drawn with dashes." : "Check that the arrow points indoors, then apply.";
  getElement("auto-progress-text").textContent = text;
  const problemList = getElement("mount-problems");
  problemList.replaceChildren();
  for (const problem of proposal.mountProblems) setMessage(appendElement(problemList, "li", { class: "warning" }), problem);
  if (!proposal.mountProblems.length) appendElement(problemList, "li", { class: "good" }, "No problem with the mount was found.");
  getElement("proposal-items").replaceChildren();
  for (const name of names) {
    const item = appendElement(getElement("proposal-items"), "li");
    appendElement(item, "span", {}, PARTS[name].describe(proposal));
    appendElement(item, "button", { "aria-label": PARTS[name].label }, "Use").onclick = () => useParts([name]);
  }
}

function showRunning(isRunning) {
  getElement("auto-progress").hidden = !isRunning;
  getElement("stop-auto").hidden = !isRunning;
  getElement("start-auto").hidden = isRunning;
}

function showProgress({ message, fraction }) {
  showRunning(true);
  getElement("auto-progress-text").textContent = message;
  if (fraction === null) getElement("auto-progress").removeAttribute("value");
  else getElement("auto-progress").value = fraction;
}

async function followJob() {
  const { state: jobState, message, result } = await waitForJob("auto-setup", showProgress);
  showRunning(false);
  getElement("auto-progress-text").textContent = INTRODUCTION;
  setMessage(getElement("auto-error"), jobState === "failed" ? message : "");
  if (!result) return;
  // After a reload, the masks that are in the layout already are not offered again.
  const existingPoints = new Set(state.layout.shapes.map(({ points }) => JSON.stringify(points)));
  const masks = result.masks.filter((points) => !existingPoints.has(JSON.stringify(points)));
  const line = existingPoints.has(JSON.stringify(result.line?.points)) ? null : result.line;
  const widths = (rings) => rings.map(({ width }) => width).join();
  const rings = widths(result.rings) === widths(state.layout.rings) ? null : result.rings;
  showProposal({ ...result, rings, line, masks: masks.length ? masks : null });
  if (!result.line) setMessage(getElement("auto-error"), "Too few walks to place a line. Leave the view between walks.");
}

async function runJob() {
  showProposal(null);
  setMessage(getElement("auto-error"), "");
  showProgress({ message: "Starting…", fraction: null });
  getElement("stop-auto").disabled = true;
  await startJob("auto-setup");
  getElement("stop-auto").disabled = false;
  await followJob();
}

function stopWatching() {
  getElement("stop-auto").disabled = true;
  return retryUntilAnswered(() => postJson("auto-setup/stop"));
}

export function startAutoSetup() {
  getElement("auto-progress-text").textContent = INTRODUCTION;
  getElement("start-auto").onclick = () => runJob().catch(handleSessionError);
  getElement("stop-auto").onclick = () => stopWatching().catch(handleSessionError);
  getElement("use-proposal").onclick = () => useParts(listUnusedParts());
  followJob().catch(handleSessionError);
}
