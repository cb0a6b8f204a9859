// The tables and their columns, as far as the opening and `describe` have told of them.

import { button, fill, h, stepButton } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";
import { browse, name } from "./queries.js";

export function schemaList({ run, describe, insert }) {
  const element = h("div", { class: "schema scroll" });
  const lists = new Map();
  const column = (text, meaning) => button(visible(text), () => insert(name(text)), { title: meaning });

  function item(table, at, tables) {
    const columns = h("div", { class: "names" }, table.columns.map((text) => column(text)));
    lists.set(table.name, columns);
    return [
      table.kind !== (tables[at - 1]?.kind ?? null) && h("h3", {}, `${table.kind} tables`),
      h(
        "details",
        { open: tables.length < 3, "aria-label": table.name },
        h("summary", { title: table.about }, h("code", { class: "clip" }, visible(table.name)), h("span", { class: "hint" }, table.rows)),
        table.about && h("p", { class: "hint" }, visible(table.about)),
        h(
          "div",
          { class: "row" },
          stepButton("Rows", () => run(browse(table)), { class: "quiet", "aria-label": `Rows of ${table.name}` }),
          stepButton("Describe", () => describe(table.name), { class: "quiet", "aria-label": `Describe ${table.name}` }),
        ),
        columns,
      ),
    ];
  }

  return {
    element,
    show: (tables) => fill(element, tables.map(item)),
    /** Each row is a column's name and its meaning. */
    learn: (table, rows) => lists.has(table) && fill(lists.get(table), rows.map(([text, meaning]) => column(text, meaning))),
  };
}
