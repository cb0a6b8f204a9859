// What the page asks before work could be lost.

import { nameOf } from "../address.js";
import { choose } from "../widgets/dialog.js";
import { h } from "../widgets/dom.js";
import { plural } from "../widgets/format.js";

export function askToDiscard(scenario, { actions }) {
  const work = actions.length ? `taken ${plural(actions.length, "step")}` : "begun a report";
  return choose("Discard your work?", `You have ${work} on ${nameOf(scenario)}, and have not submitted.`, {
    "Carry on with it": false,
    "Discard it": true,
  });
}

/** Resolves to the action to take, if any. */
export function askAboutLastStep(action, submission) {
  const risk = "The episode ends after it. A report that has not been submitted by then is not graded, however right it is.";
  return choose("This is your last step", risk, { Cancel: undefined, "Submit the report instead": submission, "Use the step anyway": action });
}

/**
 * `doubts` are `{text, action?}`, where the action would settle one. Resolves to the actions to take
 * before the report, or to undefined if it is not to be sent.
 */
export function askAboutDoubts(doubts, stepsLeft) {
  const actions = doubts.flatMap(({ action }) => action ?? []);
  const fits = actions.length > 0 && actions.length < stepsLeft;
  return choose("Before you submit", h("ul", {}, doubts.map(({ text }) => h("li", {}, text))), {
    "Go back": undefined,
    ...(fits && { [`Apply and submit (${plural(actions.length + 1, "step")})`]: actions }),
    "Submit as it is": [],
  });
}
