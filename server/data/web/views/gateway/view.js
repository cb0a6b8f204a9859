// The gateway: who is asking for what, and the rules that stop them.

import { h } from "../../widgets/dom.js";
import { count } from "../../widgets/format.js";
import { Tabs } from "../../widgets/tabs.js";
import { requestLog } from "./log.js";
import { trafficQuery } from "./query.js";
import { ruleEditor, ruleList } from "./rules.js";
import { topTalkers } from "./top.js";

export function gatewayView(desk) {
  const seen = new Map();
  const editor = ruleEditor(desk);
  const rules = ruleList(desk, "Click a bar or a request to draft one.");
  const top = topTalkers(editor.propose);
  const log = requestLog(editor.propose);
  const query = trafficQuery(desk, editor.propose);
  const tabs = new Tabs("Traffic", { "Request log": [top.element, log.element], "Query all traffic": query.element }, { extra: log.summary });
  const ruleVerbs = [...editor.verbs, "remove_rule"];

  return {
    title: "Gateway",
    verbs: ["query_traffic", ...ruleVerbs],
    evidence: h("div", { class: "gateway panel" }, tabs.element),
    findings: [editor.element, rules.element],
    doubts: editor.doubts,
    draft: editor.draft,
    update(observation, action) {
      for (const request of observation.recent_requests) seen.set(request.request_id, request);
      const requests = [...seen.values()];
      top.show(requests);
      log.show(requests);
      editor.show(observation, action);
      rules.show(observation.active_rules, (id) => `${count(requests.filter((request) => request.blocked_by === id).length)} seen blocked`);
      if (action.action_type === "query_traffic") {
        query.show(observation.traffic_query, action);
        tabs.select("Query all traffic");
      } else if (ruleVerbs.includes(action.action_type)) {
        tabs.select("Request log");
      }
    },
  };
}
