// For an environment with no view of its own: its output as text, and forms made from its verbs.

import { actionForm } from "../widgets/action-form.js";
import { h, section } from "../widgets/dom.js";
import { callText } from "../widgets/format.js";
import { schemaFields } from "../widgets/schema-fields.js";

export function plainView({ tools, act }) {
  const submit = tools.find(({ name }) => name === "submit_report");
  const others = tools.filter((tool) => tool !== submit);
  const report = submit && schemaFields(submit.parameters);
  const log = h("div", { class: "transcript scroll", tabindex: 0, role: "region", "aria-label": "Output" });

  return {
    title: "Output",
    verbs: others.map(({ name }) => name),
    evidence: h("div", { class: "panel" }, log, others.length > 0 && actionForm(others, act).element),
    findings: submit && section("Report", h("p", { class: "hint" }, submit.description), report.elements),
    submission: report?.read,
    draft: report?.draft,
    update({ output }, action) {
      if (action.action_type === "submit_report") report?.write(action);
      log.append(h("article", {}, action.action_type && h("code", {}, callText(action)), h("pre", {}, output)));
      log.scrollTop = log.lastChild.offsetTop - log.offsetTop;
    },
  };
}
