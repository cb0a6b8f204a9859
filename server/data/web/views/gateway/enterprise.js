// A gateway whose log is a table, and whose rules are SQL expressions.

import { button, codeInput, draftOf, editorSection, field, form, h, stepButton } from "../../widgets/dom.js";
import { Editor, SQL } from "../../widgets/editor.js";
import { visible } from "../../widgets/format.js";
import { Tabs } from "../../widgets/tabs.js";
import { sqlConsole } from "../sql/console.js";
import { equals, literal } from "../sql/queries.js";
import { trafficQuery } from "./query.js";
import { ruleList } from "./rules.js";

const COUNTED_BY = { address: "ip", session: "session", account: "account", fingerprint: "ja4" };
const UNSEEN = ["status", "bytes", "event_id", "time"]; // by a gateway, as a request arrives

export function enterpriseGatewayView(desk) {
  const isUsable = (column) => !UNSEEN.includes(column) && sql.tables().find(({ name }) => name === "requests").columns.includes(column);
  const sql = sqlConsole(desk, {
    offers: ({ column, value }) => isUsable(column) && button("Add to the rule", () => editor.require(equals(column, value)), { class: "small" }),
  });
  const editor = expressionEditor(desk, sql.run);
  const query = trafficQuery(desk, (proposal) => editor.require(expressionOf(proposal)));
  const rules = ruleList(desk, "Pick a value and add it to the rule, or write one.");
  const tabs = new Tabs("Traffic", { "SQL on the log": sql.element, "Query all traffic": h("div", { class: "panel" }, query.element) });
  const outcomes = new Map();

  return {
    title: "Gateway",
    verbs: desk.tools.map(({ name }) => name),
    evidence: tabs.element,
    findings: [sql.notes, editor.element, rules.element],
    doubts: editor.doubts,
    draft: draftOf({ sql: sql.draft, rule: editor.draft }),
    update(observation, action) {
      const added = observation.output.match(/^Added (?<id>r\d+): .*\n(?<outcome>.*)/)?.groups;
      if (added) outcomes.set(added.id, added.outcome);
      sql.update(observation, action);
      editor.show(action);
      rules.show(observation.active_rules, (id) => outcomes.get(id));
      if (sql.verbs.includes(action.action_type)) tabs.select("SQL on the log");
      if (action.action_type !== "query_traffic") return;
      query.show(observation.traffic_query, action);
      tabs.select("Query all traffic");
    },
  };
}

function expressionEditor({ act }, run) {
  const expression = new Editor(SQL, { "aria-label": "Expression", placeholder: "endpoint = '/login' AND idle < 1" });
  const limit = codeInput({ type: "number", min: 0, placeholder: "blank blocks" });
  const per = h("select", {}, Object.keys(COUNTED_BY).map((name) => h("option", {}, name)));
  const limiting = () => limit.value !== "" && { action: "limit", per: per.value, max_requests: limit.valueAsNumber };
  const rule = () => ({ action_type: "add_rule", expression: expression.value, ...limiting() });
  const ifFilled = (use) => () => {
    if (!expression.value.trim()) expression.value = "";
    if (editor.reportValidity()) use();
  };
  const editor = form(
    { class: "stack" },
    ifFilled(() => act(rule())),
    expression.element,
    h("div", { class: "pair" }, field("Requests a minute", limit), field("Counted by", per)),
    h("div", { class: "row" }, stepButton("Add rule"), stepButton("What would it match?", ifFilled(() => run(dryRun(rule()))))),
  );

  return {
    element: editorSection("New rule", editor),
    draft: draftOf({ expression, limit, per }),
    doubts: () => (expression.value.trim() ? [{ text: `The rule ${visible(expression.value)} is drafted, but not added.`, action: rule() }] : []),
    require(test) {
      const typed = expression.value.trim();
      expression.value = typed ? `${/\bor\b/i.test(typed) ? `(${typed})` : typed}\nAND ${test}` : test;
    },
    show(action) {
      if (action.action_type === "add_rule" && action.expression === expression.value) expression.value = limit.value = "";
    },
  };
}

/** What a block would refuse; or whom a limit would, which is whoever went over it in any 60 seconds. */
function dryRun({ expression, per, max_requests }) {
  const matches = `FROM requests WHERE (\n${expression}\n)`;
  if (!per) return `-- What the rule would block\nSELECT endpoint, count(*) blocked, count(DISTINCT ip) addresses, count(DISTINCT client_id) partners ${matches} GROUP BY 1 ORDER BY 2 DESC`;
  const client = COUNTED_BY[per];
  const minute = `PARTITION BY ${client} ORDER BY round(julianday(time) * 86400000) RANGE 59999 PRECEDING`;
  const paced = `SELECT ${client}, count(*) OVER (${minute}) pace ${matches} AND ${client} IS NOT NULL`;
  return `-- Who would go over ${max_requests} a minute\nSELECT ${client}, count(*) requests, max(pace) most_in_a_minute FROM (${paced}) GROUP BY 1 HAVING max(pace) > ${max_requests} ORDER BY 3 DESC`;
}

function expressionOf({ target_ip, target_user_agent, regex_pattern }) {
  if (target_ip?.endsWith(".0/24")) return `ip LIKE ${literal(`${target_ip.slice(0, -4)}%`)}`;
  if (target_ip) return equals("ip", target_ip);
  return regex_pattern ? `path || ifnull('?' || query_string, '') REGEXP ${literal(regex_pattern)}` : equals("user_agent", target_user_agent);
}
