// The end of an episode: the score, its components, and how the answer differed from the key.

import { h } from "../widgets/dom.js";
import { label } from "../widgets/format.js";

const SUCCESS = 0.6;
const COSTS = new Set(["waste", "false_positive_rate"]);
// JSON does not tell 1 from 1.0, so a count is known by its name.
const COUNTS = /^(graded_steps|hit|wrong|(true_)?alerts|(un)?proven|footholds|left|cheapest_cost|cost_paid|caught|instances|false_alarms)$/;
const LABELS = { ip: "Address", sha256: "Backdoor hash", phase_f1: "Phases (F1)", attack_version: "ATT&CK version" };

export function resultPanel({ score, score_breakdown, review }) {
  return h(
    "section",
    { class: "result stack", "aria-label": "Result", tabindex: -1 },
    h("h2", {}, "Score ", h("b", { id: "score", class: score >= SUCCESS ? "good" : "bad" }, score.toFixed(3))),
    components(score_breakdown ?? {}),
    review ? reviewLists(review) : h("p", { class: "hint" }, "The answer is shown only for this server’s bundled and train scenarios."),
  );
}

function components(breakdown) {
  const given = Object.entries(breakdown).filter(([, value]) => value !== null && value.length !== 0);
  return h("dl", {}, given.map(([name, value]) => [h("dt", {}, LABELS[name] ?? label(name)), component(name, value)]));
}

function component(name, value) {
  if (typeof value === "number" && !COUNTS.test(name) && value <= 1) {
    const bar = h("progress", { value, class: COSTS.has(name) ? "bad" : "good", "aria-hidden": "true" });
    return h("dd", { class: "measure" }, bar, value.toFixed(3));
  }
  if (Array.isArray(value)) return h("dd", {}, value.map((each) => h("span", { class: "chip" }, each)));
  if (typeof value === "object") return h("dd", { class: "nested" }, components(value));
  return h("dd", {}, { true: "yes", false: "no" }[value] ?? value);
}

/** What follows the first line, such as a trail of queries, is folded away. */
function remark(text) {
  const [headline, ...rest] = text.split("\n");
  return h("li", {}, rest.length ? h("details", {}, h("summary", {}, headline), h("pre", {}, rest.join("\n"))) : headline);
}

function reviewLists({ missed, wrongly_accused }) {
  return Object.entries({ Missed: missed, "Wrongly accused": wrongly_accused }).map(([title, lines]) =>
    h(
      "div",
      {},
      h("h3", {}, title),
      lines.length ? h("ul", { "aria-label": title }, lines.map(remark)) : h("p", { class: "hint" }, "Nothing."),
    ),
  );
}
