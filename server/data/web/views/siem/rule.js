// A detection: one Sigma rule, which can be tried on the visible tables.

import { button, form, h, section, stepButton } from "../../widgets/dom.js";
import { Editor, YAML } from "../../widgets/editor.js";
import { resultOf } from "../sql/opening.js";
import { literal } from "../sql/queries.js";

const SKELETON = `title: My rule
logsource:
  service: sysmon_process
detection:
  selection:
    Image|endswith: '\\example.exe'
  condition: selection
`;

export function sigmaRule({ act }, sql) {
  const editor = new Editor(YAML, { "aria-label": "Sigma rule" });
  const verdict = h("p", { class: "verdict", role: "status", "aria-label": "Test" });
  const outcomes = new Map(); // by rule
  const showVerdict = () => (verdict.textContent = outcomes.get(editor.value) ?? "");
  const test = () => act({ action_type: "test_rule", rule: editor.value });

  function write({ rule }) {
    editor.value = rule ?? "";
    showVerdict();
  }

  write({ rule: SKELETON });
  return {
    element: section("Sigma rule", form({ class: "stack sigma", oninput: showVerdict }, test, editor.element, stepButton("Test rule", null, { class: "editor" }), verdict)),
    verbs: ["test_rule"],
    read: () => ({ rule: editor.value }),
    write,
    // YAML quotes a string as SQL does.
    offers: ({ column, value }) => value !== null && button("Insert in the rule", () => editor.insert(`${column}: ${literal(sigmaValue(value))}`), { class: "small" }),
    doubts: () => (outcomes.has(editor.value) ? [] : [{ text: "The rule has not been tested as it now stands." }]),
    update({ output, metadata }, action) {
      if (action.action_type !== "test_rule") return;
      const [headline] = output.split("\n", 1);
      const isUntouched = editor.value === SKELETON || outcomes.has(editor.value);
      outcomes.set(action.rule, headline);
      write({ rule: isUntouched ? action.rule : editor.value });
      sql.add({ title: `Test ${outcomes.size} of the rule`, result: metadata.extras.result ?? resultOf([], []), empty: headline });
    },
  };
}

/** In Sigma, * and ? are wildcards, and a backslash escapes them or itself. */
function sigmaValue(value) {
  return typeof value === "string" ? value.replace(/[*?]|\\(?=[\\*?])/g, "\\$&") : value;
}
