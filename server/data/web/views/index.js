// Which views show which environment. Several views become tabs that share one report.
//
// A view is a function of the desk, `{tools, act(action)}`, that returns:
//   title, verbs  its tab's title, and the verbs whose results it shows
//   evidence      the element in which the visitor investigates
//   findings      its part of the report
//   submission()  its arguments to submit_report, if it has any
//   doubts()      what to warn of before the report is sent, as `{text, action?}`. The action, if
//                 there is one, sends what the visitor has chosen and not yet applied.
//   draft         `{read(), write(value)}` for what is typed in, which outlasts a reload
//   update(observation, action)  called for every step in order. The action is `{}` at the
//                 opening and after a mistake.

import { gatewayView } from "./gateway/view.js";
import { hostView } from "./host/view.js";
import { incidentViews } from "./incident.js";
import { packetView } from "./packet/view.js";
import { plainView } from "./plain.js";

const VIEWS = new Map([
  ["packet", [packetView]],
  ["host", [hostView]],
  ["gateway", [gatewayView]],
  ["incident", incidentViews],
]);

export function viewsFor(environment, desk) {
  return (VIEWS.get(environment) ?? [plainView]).map((view) => view(desk));
}
