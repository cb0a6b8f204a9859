// The gateway: who is asking for what, and the rules that stop them.

import { h } from "../../widgets/dom.js";
import { Tabs } from "../../widgets/tabs.js";
import { requestLog } from "./log.js";
import { trafficQuery } from "./query.js";
import { ruleEditor } from "./rules.js";
import { topTalkers } from "./top.js";

export function gatewayView(desk) {
  const seen = new Map();
  const rules = ruleEditor(desk);
  const top = topTalkers(rules.draft);
  const log = requestLog(rules.draft);
  const query = trafficQuery(desk, rules.draft);
  const tabs = new Tabs("Traffic", { "Request log": log.element, "Query all traffic": query.element }, { extra: log.summary });

  return {
    title: "Gateway",
    verbs: ["query_traffic", ...rules.verbs],
    evidence: h("div", { class: "gateway" }, top.element, h("div", { class: "panel" }, tabs.element)),
    findings: rules.element,
    update(observation, action) {
      for (const request of observation.recent_requests) seen.set(request.request_id, request);
      const requests = [...seen.values()];
      top.show(requests);
      log.show(requests);
      rules.show(observation.active_rules, requests);
      if (action.action_type === "query_traffic") {
        query.show(observation.traffic_query, action);
        tabs.select("Query all traffic");
      } else if (rules.verbs.includes(action.action_type)) {
        tabs.select("Request log");
      }
    },
  };
}
