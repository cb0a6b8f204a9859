// The rule editor, and the rules in force.

import { choose } from "../../widgets/dialog.js";
import { codeInput, draftOf, editorSection, field, fill, form, h, section, stepButton } from "../../widgets/dom.js";
import { plural, visible } from "../../widgets/format.js";
import { limitVerdict } from "./trial.js";

const KINDS = [
  { title: "Address", verb: "add_rate_limit", argument: "target_ip", prompt: "Address or CIDR range" },
  { title: "User agent", verb: "block_user_agent", argument: "target_user_agent", prompt: "Whole User-Agent", mayBeBlank: true },
  { title: "Regex", verb: "write_custom_middleware", argument: "regex_pattern", prompt: "RE2 regex over path?query" },
];

export function ruleEditor({ act }) {
  const kinds = KINDS.map((kind) => {
    const input = codeInput({ required: !kind.mayBeBlank, pattern: !kind.mayBeBlank && ".*\\S.*", title: kind.prompt });
    const radio = h("input", { type: "radio", name: "kind", onchange: () => pick(kind.argument) });
    return { ...kind, input, radio, box: field(kind.prompt, input) };
  });
  const limit = codeInput({ type: "number", min: 0, placeholder: "blank blocks outright" });
  const limitBox = field("Requests allowed a minute", limit);
  const verdict = h("p", { class: "verdict", role: "status", "aria-label": "Dry run" });
  let chosen;
  let trial;

  function pick(argument) {
    chosen = kinds.find((kind) => kind.argument === argument);
    chosen.radio.checked = true;
    for (const kind of kinds) kind.box.hidden = kind.input.disabled = kind !== chosen;
    limitBox.hidden = limit.disabled = argument !== "target_ip";
    showVerdict();
  }

  const condition = () => ({ [chosen.argument]: chosen.input.value });
  const isLimit = () => !limit.disabled && limit.value !== "";
  const rule = () => ({ action_type: chosen.verb, ...condition(), ...(isLimit() && { max_requests: limit.valueAsNumber }) });
  const dryRun = () => ({ action_type: "query_traffic", group_by: isLimit() ? "ip" : "endpoint", ...condition() });

  async function add() {
    const action = rule();
    const surprise = surpriseIn(action);
    if (!surprise || (await choose("Add this rule?", surprise, { Cancel: false, "Add it": true }))) act(action);
  }

  /** A dry run stands for as long as the condition does, so any other limit is tried for free. */
  function showVerdict() {
    const { action_type, group_by, ...tried } = trial?.action ?? {};
    if (JSON.stringify(tried) !== JSON.stringify(condition())) verdict.textContent = "";
    else if (isLimit()) verdict.textContent = limitVerdict(trial.arrivals, limit.valueAsNumber);
    else verdict.textContent = `This rule would have blocked ${plural(trial.matched, "request")}.`;
  }

  const editor = form(
    { class: "stack", oninput: showVerdict },
    add,
    h("div", { class: "segments", role: "radiogroup", "aria-label": "Block by" }, kinds.map(({ radio, title }) => h("label", {}, radio, title))),
    kinds.map(({ box }) => box),
    limitBox,
    h("div", { class: "row" }, stepButton("Add rule"), stepButton("What would it match?", () => editor.reportValidity() && act(dryRun()))),
    verdict,
  );
  pick("target_ip");

  return {
    verbs: [...KINDS.map(({ verb }) => verb), "block_ip"],
    element: editorSection("New rule", editor),
    /** Fill in the editor, as in `propose({target_ip: "192.0.2.1"})`. */
    propose(proposal) {
      const [[argument, value]] = Object.entries(proposal);
      kinds.find((kind) => kind.argument === argument).input.value = value;
      pick(argument);
      chosen.input.focus();
    },
    doubts: () => (chosen.input.value.trim() ? [{ text: `The rule for ${visible(chosen.input.value)} is drafted, but not added.`, action: rule() }] : []),
    draft: draftOf({
      ...Object.fromEntries(kinds.map(({ argument, input }) => [argument, input])),
      limit,
      kind: { read: () => chosen.argument, write: pick },
    }),
    show({ traffic_query, metadata }, action) {
      if (action.action_type === "query_traffic") trial = { action, matched: traffic_query.matched, arrivals: metadata.extras.arrivals };
      if (action.action_type === chosen.verb && action[chosen.argument] === chosen.input.value) chosen.input.value = limit.value = "";
      showVerdict();
    },
  };
}

/** `show(rules, noteOn)` lists them. `noteOn(id)` says what one has done. */
export function ruleList({ act }, advice) {
  const list = h("ul", { class: "items", "aria-label": "Rules in force" });

  function item(rule, noteOn) {
    const [id] = rule.split(" ", 1);
    const remove = stepButton("Remove", () => act({ action_type: "remove_rule", rule_id: id }), { class: "quiet", "aria-label": `Remove ${id}` });
    return h("li", {}, h("code", {}, visible(rule)), h("div", { class: "row" }, h("span", { class: "hint grow" }, noteOn(id)), remove));
  }

  return {
    element: section("Rules", list),
    show: (rules, noteOn) => fill(list, rules.length ? rules.map((rule) => item(rule, noteOn)) : h("li", { class: "hint none" }, `None yet. ${advice}`)),
  };
}

function surpriseIn({ target_user_agent, regex_pattern }) {
  if (target_user_agent?.trim() === "") return "The User-Agent is blank, so the rule blocks only the requests that send none.";
  return regex_pattern !== undefined && matchesEverything(regex_pattern) && "This regex matches empty text, so it blocks every request.";
}

/** As `a|` and `x*` do. The browser's regexes are not RE2, so what it cannot read is left to the server. */
function matchesEverything(pattern) {
  try {
    return ["", "/"].every((text) => new RegExp(pattern).test(text));
  } catch {
    return false;
  }
}
