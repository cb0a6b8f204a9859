// One bar for both searches: grep in files, and find by name or time.

import { codeInput, field, form, h, stepButton } from "../../widgets/dom.js";

export function searchBar(act) {
  const verb = h("select", { onchange: fit }, h("option", { value: "grep" }, "text (grep)"), h("option", { value: "find" }, "files (find)"));
  const inputs = { pattern: codeInput(), path: codeInput({ value: "/", required: true }), newer_than: codeInput({ placeholder: "any time" }) };
  const since = field("Changed after", inputs.newer_than);

  function fit() {
    const isGrep = verb.value === "grep";
    since.hidden = inputs.newer_than.disabled = inputs.pattern.required = isGrep;
    inputs.pattern.placeholder = isGrep ? "Accepted|sudo" : "*.sh";
  }

  function search() {
    const given = Object.entries(inputs).filter(([, input]) => input.value && !input.disabled);
    act({ action_type: verb.value, ...Object.fromEntries(given.map(([name, input]) => [name, input.value])) });
  }

  fit();
  return {
    element: form(
      { class: "fields search", role: "search" },
      search,
      field("Search for", verb),
      field("Pattern", inputs.pattern),
      field("Under", inputs.path),
      since,
      stepButton("Search"),
    ),
    /** Show a replayed search as if it had been typed. */
    show(action) {
      if (action.action_type !== "grep" && action.action_type !== "find") return;
      verb.value = action.action_type;
      for (const [name, input] of Object.entries(inputs)) input.value = action[name] ?? input.defaultValue;
      fit();
    },
  };
}
