// A plain form that can take any of the given verbs, with every argument.

import { field, fill, form, h, stepButton } from "./dom.js";
import { schemaFields } from "./schema-fields.js";

export function actionForm(tools, act) {
  const verb = h("select", { onchange: choose }, tools.map(({ name }) => h("option", {}, name)));
  const description = h("p", { class: "hint" });
  const controls = h("div", { class: "contents" });
  let fields;

  function choose() {
    const tool = tools[verb.selectedIndex];
    fields = schemaFields(tool.parameters);
    description.textContent = tool.description;
    fill(controls, fields.elements);
  }

  choose();
  const element = form(
    { class: "action-form", "aria-label": "Action" },
    () => act({ action_type: verb.value, ...fields.read() }),
    h("div", { class: "fields" }, field("Verb", verb), controls, stepButton("Run")),
    description,
  );
  const draft = {
    read: () => (Object.keys(fields.read()).length ? { verb: verb.value, values: fields.draft.read() } : null),
    write(kept) {
      verb.value = kept.verb;
      choose();
      fields.draft.write(kept.values);
    },
  };
  return { element, draft };
}
