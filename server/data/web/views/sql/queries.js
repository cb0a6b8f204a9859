// Writes the SQL of each pivot. A value from the evidence only ever becomes a literal, or a comment.

import { visible } from "../../widgets/format.js";

export const BUCKETS = 48;
const CUT_LENGTH = 300; // the server ends a longer value with an ellipsis
const LONGEST_SEARCH = 120;
const NEARBY_ROWS = 40;
const PLACES = ["event_id", "frame", "time", "host"];
const KEYWORDS = /^(all|as|by|case|check|default|from|group|in|index|is|limit|not|on|order|references|select|set|table|to|values|when|where)$/i;
const FILTERED = /^(?:SELECT [\w, *]+ FROM \w+|SELECT \* FROM \(\n[^]*\n\))(?<tests>\nWHERE .*(?:\n {2}AND .*)*)?$/;
const SEARCHED = /^-- Everywhere: .*\n[^]*?what LIKE (?<pattern>'(?:[^']|'')*') LIMIT -1\) GROUP BY source/;
const CHARTED = /^-- .*\nWITH charted AS MATERIALIZED \(SELECT time, unixepoch\(time\) t FROM \(\n(?<sql>[^]*)\n\)\)\nSELECT min\(time\).*$/;

export const literal = (value) => (typeof value === "number" ? String(value) : `'${value.replaceAll("'", "''")}'`);

export const name = (text) => (/^[a-z_]\w*$/i.test(text) && !KEYWORDS.test(text) ? text : `"${text.replaceAll('"', '""')}"`);

/** As the tables write it, from seconds since the epoch. */
export const timestamp = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");

/** Whole seconds since the epoch, or NaN for what is not a time. */
export const secondsOf = (value) => (/^\d{4}-\d\d-\d\d[ T]\d\d:\d\d/.test(value) ? Date.parse(`${value.slice(0, 19).replace(" ", "T")}Z`) / 1000 : NaN);

export function equals(column, value, { negated = false } = {}) {
  const is = negated ? "IS NOT" : value === null ? "IS" : "=";
  if (value === null) return `${name(column)} ${is} NULL`;
  if (typeof value === "number" && !Number.isInteger(value)) return `round(${name(column)}, 6) ${is} ${value}`;
  const isCut = typeof value === "string" && value.endsWith("…") && [...value].length > CUT_LENGTH;
  return isCut ? `substr(${name(column)}, 1, ${CUT_LENGTH}) ${is} ${literal(value.slice(0, -1))}` : `${name(column)} ${is} ${literal(value)}`;
}

export const browse = (table) => `SELECT ${table.columns.length ? table.columns.map(name).join(", ") : "*"} FROM ${name(table.name)}`;

export const wholeEvent = (table, id) => `SELECT * FROM ${name(table)}\nWHERE event_id = ${literal(id)}`;

/** A plain query gets one more test. Any other is wrapped. */
export function narrowed(sql, test) {
  const plain = sql.match(FILTERED);
  const tests = plain?.groups.tests;
  if (!plain || /\b(or|order|group|limit|union|except|intersect)\b|--|;/i.test(tests ?? "")) return `SELECT * FROM ${nested(sql)}\nWHERE ${test}`;
  return `${sql}\n${tests ? "  AND" : "WHERE"} ${test}`;
}

export const counted = (sql, column) => `SELECT ${name(column)}, count(*) n FROM ${nested(sql)} GROUP BY 1 ORDER BY 2 DESC`;

/** Every row counted, in the chart's own buckets. */
export function charted(sql) {
  const bucket = `(t - (SELECT min(t) FROM charted)) * ${BUCKETS} / (SELECT max(t) - min(t) + 1 FROM charted)`;
  const times = `WITH charted AS MATERIALIZED (SELECT time, unixepoch(time) t FROM ${nested(sql)})`;
  return `${comment(`Over time: ${gist(sql)}`)}${times}\nSELECT min(time) time, max(time) last, count(*) n FROM charted GROUP BY ${bucket}`;
}

/** The rows of a query, or those that it charted, between two times. */
export const during = (sql, from, to) => narrowed(sql.match(CHARTED)?.groups.sql ?? sql, `time >= '${timestamp(from)}' AND time < '${timestamp(to)}'`);

/** Where some text occurs in any table's main columns: a row for each table and host, and for each record of a list. */
export function everywhere(tables, text) {
  const sought = [...text].slice(0, LONGEST_SEARCH).join("");
  const { places, union } = allRows(tables);
  const hasHost = places.includes("host");
  const columns = places.map((place) => (place === "time" ? "min(time) time" : place)); // SQLite takes the others from that row
  const head = `SELECT ${columns.join(", ")}, source, count(*) matches, what`;
  const test = `${hasHost ? "ifnull(host, '') || ' ' || " : ""}what LIKE ${literal(`%${sought}%`)}`;
  const groups = `GROUP BY source, ${hasHost ? "host, " : ""}iif(time IS NULL, what, '') ORDER BY time`;
  // A row that is sorted has to be short, and LIMIT keeps SQLite from putting off the cut.
  const cut = `SELECT ${places.join(", ")}, source, substr(what, 1, iif(time IS NULL, 250, 100)) what`;
  return `${comment(`Everywhere: ${sought}`)}${head} FROM (${cut} FROM ${union}\nWHERE ${test} LIMIT -1) ${groups}`;
}

/** The rows that one row of `everywhere` stands for, or undefined if `sql` is another query. */
export function matchesIn(sql, table, host) {
  const pattern = sql.match(SEARCHED)?.groups.pattern;
  const hasHost = table.columns.includes("host");
  const text = joined(table.columns.filter((column) => column === "host" || !PLACES.includes(column)));
  return pattern && `${browse(table)}\nWHERE ${hasHost ? `${equals("host", host ?? null)} AND ` : ""}${text} LIKE ${pattern}`;
}

/** What every sensor recorded on a host, nearest to a time. */
export function nearby(tables, host, seconds) {
  const { places, union } = allRows(tables.filter(({ columns }) => columns.includes("time") && columns.includes("host")));
  const tests = `host = ${literal(host)} AND time BETWEEN '${timestamp(seconds - 1800)}' AND '${timestamp(seconds + 1800)}'`;
  const nearest = `ORDER BY abs(unixepoch(time) - ${seconds}) LIMIT ${NEARBY_ROWS}`;
  const rows = `SELECT ${places.join(", ")}, source, substr(what, 1, 130) what FROM ${union}\nWHERE ${tests} ${nearest}`;
  return `${comment(`On ${host}, near ${timestamp(seconds)}`)}SELECT * FROM (${rows}) ORDER BY time`;
}

/** A query in a few words: its opening comment, or else itself without a long list of columns. */
export const gist = (sql) => sql.match(/^-- (.+)/)?.[1] ?? sql.replace(/^SELECT [\w, ]{30,}? FROM/, "SELECT … FROM").replace(/\s+/g, " ").slice(0, 200);

function allRows(tables) {
  const known = tables.filter(({ columns, rows }) => columns.length && rows !== "0");
  const places = PLACES.filter((place) => known.some(({ columns }) => columns.includes(place)));
  const selects = known.map((table) => {
    const own = places.map((place) => (table.columns.includes(place) ? place : `NULL ${place}`));
    const what = joined(table.columns.filter((column) => !PLACES.includes(column)));
    return `SELECT ${own.join(",")},${literal(table.name)} source,${what} what FROM ${name(table.name)}`;
  });
  return { places, union: `(\n  ${selects.join("\n  UNION ALL ")}\n)` };
}

const joined = (columns) => columns.map((column) => `ifnull(${name(column)}||' ','')`).join("||") || "''";

const comment = (text) => `-- ${visible(text)}\n`; // which has no line end left in it

const nested = (sql) => `(\n${sql.replace(/[\s;]+$/, "")}\n)`;
