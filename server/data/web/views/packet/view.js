// A capture: a display filter, traffic over time, packets, conversations and streams.

import { codeInput, fill, form, h, stepButton } from "../../widgets/dom.js";
import { Tabs } from "../../widgets/tabs.js";
import { trafficChart } from "./chart.js";
import { flowTable } from "./flows.js";
import { packetTable } from "./packets.js";
import { packetReport } from "./report.js";
import { streamView } from "./stream.js";

export function packetView(desk) {
  const { act } = desk;
  const filter = codeInput({ "aria-label": "Display filter", placeholder: 'Display filter, such as ip.addr == 192.0.2.1 and frame contains "admin"' });
  const report = packetReport(act, () => filter.value);
  const chart = trafficChart();
  const packets = packetTable(act, report.aim);
  const flows = flowTable(desk, report.aim, () => filter.value);
  const stream = streamView(act, report.aim);
  const panes = { Packets: packets, Conversations: flows, Stream: stream };
  const paging = h("div", { class: "row" });
  const tabs = new Tabs("Capture", { Packets: packets.element, Conversations: flows.element, Stream: stream.element }, { extra: paging, onSelect: turnTo });

  function turnTo(title) {
    fill(paging, panes[title].pager());
    panes[title].aim();
  }

  function apply() {
    if (tabs.selected === "Conversations") flows.list();
    else act({ action_type: "list_packets", filter: filter.value, limit: packets.size });
  }

  const looks = { list_packets: "Packets", inspect_packet: "Packets", list_flows: "Conversations", follow_stream: "Stream" };

  return {
    title: "Capture",
    verbs: [...Object.keys(looks), ...report.verbs],
    evidence: h(
      "div",
      { class: "packet panel" },
      form({ class: "toolbar filter", role: "search" }, apply, filter, stepButton("Apply")),
      chart.element,
      tabs.element,
    ),
    findings: report.element,
    update(observation, action) {
      const verb = action.action_type;
      if (verb === "list_packets" || verb === "list_flows") filter.value = action.filter ?? "";
      chart.show(observation);
      report.show(observation);
      packets.show(observation, verb);
      if (observation.flow_table) flows.show(observation, action);
      if (verb === "follow_stream") stream.show(observation.followed_stream);
      tabs.select(looks[verb] ?? tabs.selected);
    },
  };
}
