// A capture: a display filter, traffic over time, packets, conversations and streams.

import { codeInput, fill, form, h, stepButton } from "../../widgets/dom.js";
import { Tabs } from "../../widgets/tabs.js";
import { trafficChart } from "./chart.js";
import { flowTable } from "./flows.js";
import { packetTable } from "./packets.js";
import { packetReport } from "./report.js";
import { streamView } from "./stream.js";

const LOOKS = { list_packets: "Packets", inspect_packet: "Packets", list_flows: "Conversations", follow_stream: "Stream" };

export function packetView(desk, { flowsOnly = false } = {}) {
  const { act } = desk;
  const filter = codeInput({ "aria-label": "Display filter", placeholder: 'Display filter, such as ip.addr == 192.0.2.1 and frame contains "admin"', oninput: aimFilter });
  const report = packetReport(act, { flowsOnly });
  const aimRows = (target) => report.aim("rows", target);
  const chart = trafficChart();
  const packets = packetTable(act, aimRows);
  const flows = flowTable(desk, aimRows, () => filter.value);
  const stream = streamView(act, aimRows);
  const panes = { Packets: packets, Conversations: flows, Stream: stream };
  const paging = h("div", { class: "row" });
  const contents = Object.fromEntries(Object.entries(panes).map(([title, { element }]) => [title, element]));
  const tabs = new Tabs("Capture", contents, { extra: paging, onSelect: turnTo });
  // Each tab has a filter of its own: the one that its table shows, unless the visitor has edited it.
  const edits = new Map();

  function turnTo(title) {
    const pane = panes[title];
    filter.value = edits.get(title) ?? pane.applied()?.filter ?? filter.value;
    fill(paging, pane.paging);
    pane.aim();
    aimFilter();
  }

  function aimFilter() {
    const applied = panes[tabs.selected].applied();
    const isEdited = Boolean(applied) && applied.filter.trim() !== filter.value.trim();
    if (isEdited) edits.set(tabs.selected, filter.value);
    else edits.delete(tabs.selected);
    tabs.element.classList.toggle("stale", isEdited);
    const untried = { filter: filter.value, label: "the filter as typed, which you have not applied" };
    report.aim("filter", filter.value.trim() ? (applied && !isEdited ? applied : untried) : null);
  }

  const apply = () => (panes[tabs.selected].list ?? packets.list)(filter.value);

  return {
    title: "Capture",
    verbs: [...Object.keys(LOOKS), ...report.verbs],
    evidence: h(
      "div",
      { class: "packet panel" },
      form({ class: "toolbar filter", role: "search" }, apply, filter, stepButton("Apply")),
      chart.element,
      tabs.element,
    ),
    findings: report.element,
    looks: Object.keys(LOOKS),
    aimAtTab: () => turnTo(tabs.selected),
    /** For a view around this one, whose own rows are on show in place of the capture. */
    aimElsewhere(target) {
      report.aim("rows", target);
      report.aim("filter", null);
    },
    doubts: report.doubts,
    draft: report.draft,
    update(observation, action) {
      const verb = action.action_type;
      if (verb !== "inspect_packet") edits.delete(LOOKS[verb]);
      if (verb === "list_packets") edits.delete("Stream");
      chart.show(observation);
      report.show(observation, action);
      packets.show(observation, verb);
      if (observation.flow_table) flows.show(observation, action);
      if (verb === "follow_stream") stream.show(observation.followed_stream);
      tabs.select(LOOKS[verb] ?? tabs.selected);
    },
  };
}
