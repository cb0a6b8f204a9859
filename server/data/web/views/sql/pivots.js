// What can be asked next about a value. Each pivot is a query, so it costs a step.

import { stepButton } from "../../widgets/dom.js";
import { counted, equals, everywhere, matchesIn, narrowed, nearby, secondsOf, wholeEvent } from "./queries.js";

const ACCOUNT_COLUMN = /user(?!_?agent)|account|^a?uid$|assignee|requester|owner$|RecipientEmail/i;

export const isAccount = ({ column, value }) => typeof value === "string" && ACCOUNT_COLUMN.test(column);

/** `CORP\ana`, `ana@corp.example` and `arn:aws:iam::1:user/ana` are one account. */
export const bareAccount = (text) => text.trim().split(/[\\/]/).at(-1).split("@")[0];

/** `sql` gave the cell, unless it is null. */
export function pivotButtons(cell, { sql, tables, run }) {
  const { column, value, record } = cell;
  const pivot = (text, title, query) => stepButton(text, () => run(query()), { class: "quiet", title });
  const sought = isAccount(cell) ? bareAccount(value) : String(value ?? "").replace(/…$/, "");
  const hasHosts = tables.some(({ columns }) => columns.includes("time") && columns.includes("host"));
  const source = tables.find(({ name }) => name === record.source);
  const matches = sql && source && matchesIn(sql, source, record.host);
  return [
    matches && pivot("List the matches", "The rows that this one stands for", () => matches),
    sql && !matches && [
      pivot("Only this", "Keep the rows that have this value", () => narrowed(sql, equals(column, value))),
      pivot("Not this", "Leave out the rows that have this value", () => narrowed(sql, equals(column, value, { negated: true }))),
      pivot("Count values", "Count all the rows by this column", () => counted(sql, column)),
    ],
    sought && !["event_id", "frame", "time"].includes(column) && pivot("Find everywhere", "Search the main columns of every table", () => everywhere(tables, sought)),
    hasHosts && record.host && secondsOf(record.time) > 0 && pivot("Nearby events", "The events on this host nearest to this time", () => nearby(tables, record.host, secondsOf(record.time))),
    Number.isInteger(record.event_id) && source && pivot("Whole event", "All the columns of this event", () => wholeEvent(record.source, record.event_id)),
  ].map((each) => each || null);
}
