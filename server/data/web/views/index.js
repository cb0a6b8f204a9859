// Which views show which environment, or which task with verbs of its own.
// Several views become tabs that share one report.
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

import { enterpriseGatewayView } from "./gateway/enterprise.js";
import { gatewayView } from "./gateway/view.js";
import { hostView } from "./host/view.js";
import { incidentViews } from "./incident.js";
import { enterprisePacketView } from "./packet/enterprise.js";
import { packetView } from "./packet/view.js";
import { plainView } from "./plain.js";
import { notebook } from "./siem/notebook.js";
import { containmentPlan } from "./siem/plan.js";
import { alertQueue } from "./siem/queue.js";
import { sigmaRule } from "./siem/rule.js";
import { siemView } from "./siem/view.js";

const VIEWS = new Map([
  ["packet", [packetView]],
  ["host", [hostView]],
  ["gateway", [gatewayView]],
  ["incident", incidentViews],
  ["packet/enterprise", [enterprisePacketView]],
  ["gateway/enterprise", [enterpriseGatewayView]],
  ["siem/hunt", [siemView(notebook)]],
  ["siem/triage", [siemView(alertQueue)]],
  ["siem/contain", [siemView(containmentPlan)]],
  ["siem/detect", [siemView(sigmaRule)]],
]);

export function viewsFor(variant, desk) {
  return (VIEWS.get(variant) ?? VIEWS.get(variant?.split("/")[0]) ?? [plainView]).map((view) => view(desk));
}
