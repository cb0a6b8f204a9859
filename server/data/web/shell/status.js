// What is always in view: the brief, the steps left, the last error and the last step.

import { addressOf, nameOf } from "../address.js";
import { byId, fill, h, toggleButton } from "../widgets/dom.js";
import { callText } from "../widgets/format.js";

toggleButton(byId("whole-brief"), (on) => byId("brief").classList.toggle("whole", on));
// On a narrow screen the report lies below the evidence.
byId("to-report").onclick = () => document.querySelector("main > aside").scrollIntoView({ block: "start" });
byId("to-evidence").onclick = () => (document.querySelector("main").scrollTop = 0);

export function showBrief(scenario, task, first) {
  document.title = `${nameOf(scenario)} · blueteam_env`;
  byId("permalink").textContent = nameOf(scenario);
  byId("permalink").href = addressOf(scenario);
  byId("summary").textContent = task?.description ?? "";
  byId("brief").textContent = first.task_description;
  byId("status").hidden = false;
}

/** `steps` are those up to the one on show. An episode file does not record the steps left. */
export function showProgress(steps) {
  const { action, observation } = steps.at(-1);
  byId("steps-left").textContent = observation.steps_remaining ?? "?";
  byId("budget").max = steps[0].observation.steps_remaining ?? 1;
  byId("budget").value = observation.steps_remaining ?? 0;

  const failed = steps.findLastIndex((step) => step.observation.action_error);
  const error = failed < 0 ? "" : `Step ${failed} failed: ${steps[failed].observation.action_error}`;
  const line = byId("last-error");
  if (line.textContent !== error) line.textContent = error; // or a screen reader would repeat it
  line.classList.toggle("past", failed < steps.length - 1);

  const [headline] = observation.output.split("\n", 1);
  fill(byId("last-step"), steps.length > 1 ? [h("code", {}, callText(action)), h("span", {}, headline)] : h("span", {}, "No step has been taken yet."));
}
