// The rule editor, and the rules in force.

import { codeInput, editorSection, field, fill, form, h, section, stepButton } from "../../widgets/dom.js";
import { count, visible } from "../../widgets/format.js";

const KINDS = [
  { title: "Address", verb: "add_rate_limit", argument: "target_ip", prompt: "Address or CIDR range" },
  { title: "User agent", verb: "block_user_agent", argument: "target_user_agent", prompt: "Whole User-Agent" },
  { title: "Regex", verb: "write_custom_middleware", argument: "regex_pattern", prompt: "RE2 regex over path?query" },
];

export function ruleEditor({ act }) {
  const kinds = KINDS.map((kind) => {
    const input = codeInput();
    const radio = h("input", { type: "radio", name: "kind", onchange: () => choose(kind.argument) });
    return { ...kind, input, radio, box: field(kind.prompt, input) };
  });
  const limit = codeInput({ type: "number", min: 0, placeholder: "blank blocks outright" });
  const limitBox = field("Requests allowed a minute", limit);
  const list = h("ul", { class: "items", "aria-label": "Rules in force" });
  let chosen;

  function choose(argument) {
    chosen = kinds.find((kind) => kind.argument === argument);
    chosen.radio.checked = true;
    for (const kind of kinds) kind.box.hidden = kind !== chosen;
    limitBox.hidden = argument !== "target_ip";
  }

  const condition = () => ({ [chosen.argument]: chosen.input.value });

  function add() {
    const isLimit = !limitBox.hidden && limit.value;
    act({ action_type: chosen.verb, ...condition(), ...(isLimit && { max_requests: limit.valueAsNumber }) });
  }

  function item(rule, requests) {
    const [id] = rule.split(" ", 1);
    const blocked = requests.filter((request) => request.blocked_by === id).length;
    const remove = () => act({ action_type: "remove_rule", rule_id: id });
    return h(
      "li",
      {},
      h("code", {}, visible(rule)),
      h("div", { class: "row" }, h("span", { class: "hint grow" }, `${count(blocked)} seen blocked`), stepButton("Remove", remove, { class: "quiet", "aria-label": `Remove ${id}` })),
    );
  }

  choose("target_ip");
  const preview = () => act({ action_type: "query_traffic", group_by: "endpoint", ...condition() });
  const editor = form(
    { class: "stack" },
    add,
    h("div", { class: "segments", role: "radiogroup", "aria-label": "Block by" }, kinds.map(({ radio, title }) => h("label", {}, radio, title))),
    kinds.map(({ box }) => box),
    limitBox,
    h("div", { class: "row" }, stepButton("Add rule"), stepButton("What would it match?", preview)),
  );

  return {
    verbs: [...KINDS.map(({ verb }) => verb), "block_ip", "remove_rule"],
    element: [editorSection("New rule", editor), section("Rules", list)],
    /** Fill in the editor, as in `draft({target_ip: "192.0.2.1"})`. */
    draft(rule) {
      const [[argument, value]] = Object.entries(rule);
      choose(argument);
      chosen.input.value = value;
      chosen.input.focus();
    },
    show(rules, requests) {
      fill(list, rules.length ? rules.map((rule) => item(rule, requests)) : h("li", { class: "hint none" }, "None yet. Click a bar or a request to draft one."));
    },
  };
}
