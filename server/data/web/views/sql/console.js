// The part of a view that runs SQL: the schema, an editor with its history, a chart, results and pivots.

import { fill, form, h, stepButton } from "../../widgets/dom.js";
import { Editor, SQL } from "../../widgets/editor.js";
import { count, plural, visible } from "../../widgets/format.js";
import { Tabs } from "../../widgets/tabs.js";
import { caseNotes } from "../case.js";
import { timeChart } from "./chart.js";
import { readDescription, readOpening, resultOf } from "./opening.js";
import { pivotButtons } from "./pivots.js";
import { gist } from "./queries.js";
import { recordOf, resultTable } from "./results.js";
import { schemaList } from "./schema.js";

const NOTHING = { result: resultOf([], []), empty: "Write a query above, or open a table and ask for its rows." };

/**
 * The task says what may be done with a picked value, as the buttons that `offers(cell)` returns, and
 * which rows are in its report, by `isCited(record)`. Where `multiple(columns)`, several rows can be
 * selected, and `onSelect(records)` hears of them.
 */
export function sqlConsole({ act }, { offers, isCited = () => false, multiple, onSelect }) {
  const editor = new Editor(SQL, { "aria-label": "SQL", placeholder: "SELECT … (Ctrl+Enter runs it)" });
  const schema = schemaList({ run, describe: (table) => act({ action_type: "describe", table }), insert: (text) => editor.insert(text) });
  const history = h("ol", { class: "history scroll", "aria-label": "History" });
  const chart = timeChart(run, isCited);
  const table = resultTable({ multiple, isCited, onPick });
  const bar = h("div", { class: "pivots", role: "toolbar", "aria-label": "Pivots" });
  const notes = caseNotes();
  const events = new Map();
  // An entry is `{sql, result, title?}`. One that was typed and then displaced has no result.
  const entries = [];
  let tables;
  let current = NOTHING;

  function run(sql) {
    edit(sql);
    return act({ action_type: "query", sql });
  }

  function edit(sql) {
    const typed = editor.value;
    if (typed.trim() && typed !== sql && !entries.some((entry) => entry.sql === typed)) entries.push({ sql: typed });
    editor.value = sql;
    showHistory();
  }

  function add(entry) {
    const unrun = entries.findIndex(({ sql, result }) => !result && sql === entry.sql);
    if (unrun >= 0) entries.splice(unrun, 1);
    entries.push(entry);
    for (const record of recordsOf(entry)) if (record.event_id) events.set(record.event_id, { ...events.get(record.event_id), ...record });
    open(entry);
  }

  function open(entry) {
    if (entry.result) {
      current = entry;
      table.show(entry.result, entry.empty ?? "No rows.");
      showChart();
    }
    edit(entry.sql ?? editor.value);
  }

  const showChart = () => chart.show(recordsOf(current), { sql: current.sql, isWhole: current.result.total === current.result.rows.length });

  function showHistory() {
    const item = (entry, at) =>
      h(
        "button",
        { type: "button", "data-key": at, "aria-current": entry === current && "true", onclick: () => open(entry) },
        h("code", {}, visible(entry.title ?? gist(entry.sql))),
        h("span", { class: "hint" }, entry.result ? size(entry.result) : "not run"),
      );
    fill(history, entries.length ? entries.map((entry, at) => h("li", {}, item(entry, at))).reverse() : h("li", { class: "empty" }, "Earlier results open here for free."));
  }

  function onPick(cell, records) {
    const picked = cell && !current.isDescription && cell;
    const subject = picked ? [h("span", { class: "dim" }, `${visible(cell.column)} = `), visible(cell.value ?? "NULL")] : current.title;
    const advice = current.result.rows.length > 0 && !current.isDescription && "Click a value to pivot on it, or double-click a row to read all of it.";
    fill(
      bar,
      h("div", { class: "row" }, h("code", { class: "grow clip" }, subject), picked && offers(cell), current !== NOTHING && h("span", { class: "hint size" }, size(current.result))),
      h("div", { class: "row wrap" }, picked ? pivotButtons(cell, { sql: current.sql, tables, run }) : h("span", { class: "hint" }, advice)),
    );
    onSelect?.(records);
  }

  function begin(output) {
    const opening = readOpening(output);
    tables = opening.tables;
    schema.show(tables);
    notes.show(opening.notes, opening.lead && recordOf(opening.lead.columns, opening.lead.rows[0]));
    open(NOTHING);
    if (opening.lead) add({ title: "The lead", result: opening.lead });
  }

  return {
    element: h(
      "div",
      { class: "sql" },
      h("nav", { class: "panel", "aria-label": "Tables and history" }, new Tabs("Tables and history", { Tables: schema.element, History: history }).element),
      h("div", { class: "panel" }, form({ class: "statement" }, () => run(editor.value), editor.element, stepButton("Run", null, { class: "primary" })), chart.element, table.element, bar),
    ),
    notes: notes.element,
    verbs: ["query", "describe"],
    run,
    add,
    tables: () => tables,
    /** All that the results so far have shown of an event. */
    event: (id) => events.get(Number(id)),
    /** Draw the marks and the offers again, as the report has changed. */
    refresh() {
      table.refresh();
      showChart();
    },
    draft: {
      read: () => ({ sql: editor.value, unrun: entries.filter(({ result }) => !result) }),
      write({ sql, unrun }) {
        entries.push(...unrun);
        edit(sql);
      },
    },
    update({ output, metadata }, action) {
      if (!tables) begin(output);
      if (action.action_type === "query") add({ sql: action.sql, result: metadata.extras.result });
      if (action.action_type !== "describe") return;
      const described = readDescription(output);
      schema.learn(described.table, described.result.rows);
      add({ title: `The columns of ${described.table}`, result: described.result, isDescription: true });
    },
  };
}

const recordsOf = ({ result }) => result.rows.map((row) => recordOf(result.columns, row));

function size({ rows, total, is_exact }) {
  return total > rows.length ? `${count(rows.length)} of ${is_exact ? "" : "at least "}${plural(total, "row")}` : plural(total, "row");
}
