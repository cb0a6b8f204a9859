// query_traffic: counts over all traffic so far, of which the log shows only the end.

import { button, fill, form, h, stepButton } from "../../widgets/dom.js";
import { count, plural } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { pager } from "../../widgets/pager.js";
import { schemaFields } from "../../widgets/schema-fields.js";
import { literal, requestDetail, targetOf } from "./request.js";

const PAGE_SIZE = 8;
const LABELS = { regex_pattern: "Matching", target_ip: "From", target_user_agent: "With agent", status_code: "Status" };
const RULE_FOR = {
  network: (key) => ({ target_ip: key }),
  parameter: (key) => ({ regex_pattern: literal(key) }),
};

export function trafficQuery({ tools, act }, draft) {
  const { parameters } = tools.find(({ name }) => name === "query_traffic");
  const fields = schemaFields(parameters, { labels: LABELS, omit: ["offset"] });
  const detail = h("div", { class: "detail scroll" });
  const summary = h("span", { class: "hint grow" });
  const paging = pager(act);
  let ruleFor;

  const grid = new Grid({
    label: "Groups",
    empty: "Count all the traffic so far, in groups. Every filter is optional.",
    columns: [
      { title: "Group", text: (group) => group.key, wide: true },
      { title: "Requests", text: (group) => count(group.requests), numeric: true },
      { title: "Clients", text: (group) => count(group.clients), numeric: true },
      { title: "Agents", text: (group) => count(group.user_agents), numeric: true },
      { title: "Endpoints", text: (group) => count(group.endpoints), numeric: true, class: "optional" },
      { title: "Statuses", text: statuses, class: "optional" },
      { title: "Latest", text: (group) => targetOf(group.example), wide: true, class: "dim" },
    ],
    onSelect: ([group]) =>
      fill(
        detail,
        group && requestDetail(group.example, draft),
        group && ruleFor && button("Draft a rule for this group", () => draft(ruleFor(group.key)), { class: "quiet" }),
      ),
  });
  const ask = () => act({ action_type: "query_traffic", ...fields.read() });

  return {
    element: [form({ class: "fields query", "aria-label": "Query" }, ask, fields.elements, stepButton("Query")), h("div", { class: "split" }, grid.element, detail), h("div", { class: "toolbar" }, summary, paging.element)],
    show({ group_by, groups, matched, total_groups }, action) {
      ruleFor = RULE_FOR[group_by];
      fields.write(action);
      grid.show(groups, "No request matches.");
      fill(summary, `${plural(matched, "request")}, by ${group_by}`);
      paging.show(action, { shown: groups.length, total: total_groups, size: PAGE_SIZE });
    },
  };
}

function statuses(group) {
  const commonest = Object.entries(group.statuses).sort(([, one], [, other]) => other - one);
  return commonest.slice(0, 3).map(([code, times]) => `${code}×${times}`).join(" ");
}
