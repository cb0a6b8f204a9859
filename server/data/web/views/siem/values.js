// What a value in a result stands for.

import { h } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";
import { bareAccount, isAccount } from "../sql/pivots.js";

const HOST_COLUMN = /host(name)?$|workstation|device|ServerName/i;
const TELLING = ["what", "detail", "CommandLine", "ScriptBlockText", "proctitle", "message", "TargetFilename", "Operation", "eventName", "Subject"];
const PLACES = ["event_id", "time", "host", "source", "n", "matches"];

export const eventIn = ({ record }) => (Number.isInteger(record.event_id) ? record.event_id : null);

/** The picked value if its column names machines, and otherwise the row's host. */
export const hostIn = ({ column, value, record }) => [HOST_COLUMN.test(column) && value, record.host].find((each) => each && typeof each === "string");

export function accountIn(cell) {
  const cells = [cell, ...Object.entries(cell.record).map(([column, value]) => ({ column, value }))];
  return cells.filter(isAccount).map(({ value }) => bareAccount(value)).find((name) => name && name !== "-");
}

/** A line or two on an event, from what has been seen of it. */
export function eventSummary(record) {
  if (!record) return h("p", { class: "hint" }, "No result has shown this event.");
  const others = Object.entries(record).filter(([column, value]) => value !== null && !PLACES.includes(column));
  const text = visible(TELLING.map((column) => record[column]).find(Boolean) ?? others.map(([, value]) => value).join(" "));
  const place = [record.time?.slice?.(5, 19), record.host, record.source].filter(Boolean).join(" · ");
  return [h("p", { class: "hint" }, visible(place)), h("code", { class: "clamp", title: text }, text)];
}
