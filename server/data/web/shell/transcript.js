// The exact text that a model would read. The server supplies the templates of its messages.

import { actionForm } from "../widgets/action-form.js";
import { h } from "../widgets/dom.js";

export function transcript(prompts, { tools, act }) {
  const messages = h(
    "div",
    { class: "transcript scroll", tabindex: 0, role: "region", "aria-label": "Messages" },
    message("system", prompts.system),
    tools.length > 0 && h("details", {}, h("summary", {}, `${tools.length} tools`), h("pre", {}, JSON.stringify(tools.map(offered), null, 2))),
  );
  const entry = tools.length > 0 ? actionForm(tools, act) : null;
  const reveal = () => (messages.scrollTop = messages.lastChild.offsetTop - messages.offsetTop - 64);
  return {
    element: h("section", { class: "panel", "aria-label": "Model’s text" }, messages, entry?.element),
    draft: entry?.draft,
    reveal,
    update({ action, observation }) {
      if (action === undefined) return messages.append(message("user", filled(prompts.opening, observation)));
      const template = observation.done ? prompts.last_result : prompts.result;
      if (action) messages.append(message("assistant", JSON.stringify(action)), message("tool", filled(template, observation)));
    },
  };
}

function offered({ name, description, parameters }) {
  return { name, description, parameters };
}

function filled(template, observation) {
  return template.replace(/\{(\w+)\}/g, (_, name) => observation[name] ?? "?");
}

function message(role, text) {
  return h("article", { class: role }, h("h3", {}, role), h("pre", {}, text));
}
