// The busiest addresses, agents and paths among the requests seen so far, as bars.

import { fill, h } from "../../widgets/dom.js";
import { count, visible } from "../../widgets/format.js";
import { draftsFor } from "./request.js";

const BARS = 5;
const CHARTS = [
  { title: "Top addresses", field: "ip" },
  { title: "Top user agents", field: "user_agent" },
  { title: "Top paths", field: "path" },
];

export function topTalkers(draft) {
  const charts = CHARTS.map((chart) => ({ ...chart, list: h("div", { class: "bars" }) }));
  return {
    element: h(
      "div",
      { class: "top-talkers" },
      charts.map(({ title, list }) => h("section", { "aria-label": title }, h("h2", {}, title), list)),
    ),
    show(requests) {
      for (const { field, list } of charts) {
        const groups = [...Map.groupBy(requests, (request) => request[field]).values()];
        const busiest = groups.sort((one, other) => other.length - one.length).slice(0, BARS);
        fill(list, busiest.map((group) => bar(group, field, busiest[0].length, draft)));
      }
    },
  };
}

function bar(group, field, longest, draft) {
  const name = visible(group[0][field]) || "(none)";
  const blocked = group.filter((request) => request.blocked_by).length;
  const width = (requests) => ({ width: `${(100 * requests) / longest}%` });
  return h(
    "button",
    {
      type: "button",
      "data-key": name,
      title: `${name}\n${count(group.length)} seen, ${count(blocked)} blocked. Click to draft a rule.`,
      onclick: () => draft(draftsFor(group[0])[field]),
    },
    h("i", { style: width(group.length) }),
    h("i", { class: "blocked", style: width(blocked) }),
    h("span", {}, name),
    h("b", {}, count(group.length)),
  );
}
