// One bar for every kind of search. Each has arguments of its own, and they share the place.

import { codeInput, field, fill, form, h, stepButton } from "../../widgets/dom.js";
import { schemaFields } from "../../widgets/schema-fields.js";

const SEARCHES = {
  grep: { title: "text (grep)", examples: { pattern: "Accepted|sudo" }, takesFile: true },
  find: { title: "files (find)", examples: { pattern: "*.sh", newer_than: "any time" } },
  timeline: { title: "file times", examples: { start: "any time", end: "any time" } },
  verify_packages: { title: "altered packages", takesFile: true },
};
const LABELS = { newer_than: "Changed after", count: "Only count" };

export function searchBar({ tools, act }) {
  const offered = tools.filter(({ name }) => name in SEARCHES);
  const fields = Object.fromEntries(
    offered.map(({ name, parameters }) => [name, schemaFields(parameters, { labels: LABELS, examples: SEARCHES[name].examples, omit: ["path", "offset"] })]),
  );
  const verb = h("select", { onchange: fit }, Object.keys(SEARCHES).map((name) => name in fields && h("option", { value: name }, SEARCHES[name].title)));
  const path = codeInput({ value: "/", required: true, oninput: () => (place = null) });
  const own = h("div", { class: "contents" });
  let place = null;

  function fit() {
    fill(own, fields[verb.value].elements);
    if (place) path.value = place.kind === "directory" || SEARCHES[verb.value].takesFile ? place.path : place.parent.path;
  }

  const search = () => act({ action_type: verb.value, path: path.value, ...fields[verb.value].read() });

  fit();
  return {
    element: form({ class: "fields search", role: "search" }, search, field("Search for", verb), field("Under", path), own, stepButton("Search")),
    /** Search where the visitor has clicked in the tree. */
    aimAt(node) {
      place = node;
      fit();
    },
    /** Show a replayed search as if it had been typed. */
    show(action) {
      if (!(action.action_type in fields)) return;
      verb.value = action.action_type;
      fields[verb.value].write(action);
      if (path.value !== (action.path ?? "/")) [place, path.value] = [null, action.path ?? "/"];
      if (own.firstChild !== fields[verb.value].elements[0]) fit();
    },
  };
}
