// The latest requests, newest first.

import { fill, h } from "../../widgets/dom.js";
import { clock, count, plural } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { requestDetail, statusBadge, targetOf } from "./request.js";

const ROWS = 200;

export function requestLog(draft) {
  const detail = h("div", { class: "detail scroll" });
  const summary = h("span", { class: "hint" });
  const grid = new Grid({
    label: "Requests",
    empty: "No requests yet.",
    key: (request) => request.request_id,
    mark: (request) => request.blocked_by && "blocked",
    columns: [
      { title: "Time", text: (request) => clock(request.timestamp), class: "dim" },
      { title: "Address", text: (request) => request.ip },
      { title: "Status", cell: statusBadge },
      { title: "Request", text: (request) => `${request.method} ${targetOf(request)}`, wide: true },
      { title: "User agent", text: (request) => request.user_agent, wide: true, class: "dim" },
    ],
    onSelect: ([request]) => fill(detail, request && requestDetail(request, draft)),
  });
  return {
    element: h("div", { class: "split" }, grid.element, detail),
    summary,
    show(requests) {
      const blocked = requests.filter((request) => request.blocked_by).length;
      summary.textContent = `${plural(requests.length, "request")} seen, ${count(blocked)} blocked`;
      grid.show(requests.slice(-ROWS).reverse());
    },
  };
}
