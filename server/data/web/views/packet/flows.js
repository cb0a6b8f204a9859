// The conversation table, one row for each or rolled up into groups.

import { form, h, stepButton } from "../../widgets/dom.js";
import { count, plural } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { pager } from "../../widgets/pager.js";
import { schemaFields } from "../../widgets/schema-fields.js";

const PAGE_SIZE = 100;
const VOLUME = [
  { title: "Packets", text: (row) => count(row.packets), numeric: true },
  { title: "Sent", text: (row) => count(row.sent), numeric: true, class: "dim optional" },
  { title: "Received", text: (row) => count(row.received), numeric: true, class: "dim optional" },
];

export function flowTable({ tools, act }, aimAt, typedFilter) {
  const { parameters } = tools.find(({ name }) => name === "list_flows");
  const options = schemaFields(parameters, { omit: ["filter", "offset", "limit"] });
  const list = () => act({ action_type: "list_flows", filter: typedFilter(), ...options.read(), limit: PAGE_SIZE });
  const follow = (flow) => act({ action_type: "follow_stream", packet_id: flow.first_packet_id });
  const followButton = stepButton("Follow stream", () => follow(selectedFlow()), { disabled: true });
  let table;
  let flagged;

  const flows = new Grid({
    label: "Conversations",
    empty: "List the conversations that the display filter matches, or roll them up.",
    multiple: true,
    key: (flow) => flow.first_packet_id,
    mark: (flow) => flagged.has(flow.first_packet_id) && "flagged",
    columns: [
      { title: "Start", text: (flow) => flow.start.toFixed(1), numeric: true, class: "id" },
      { title: "Client", text: (flow) => flow.client },
      { title: "Server", text: (flow) => flow.server },
      ...VOLUME,
      { title: "First request", text: gist, wide: true },
    ],
    onSelect: aim,
    onActivate: follow,
  });
  const groups = new Grid({
    label: "Groups of conversations",
    empty: "No conversation matches.",
    key: (group) => group.name,
    columns: [
      { title: "Group", text: (group) => group.name, wide: true },
      { title: "Flows", text: (group) => count(group.flows), numeric: true },
      { title: "Clients", text: (group) => count(group.clients), numeric: true },
      ...VOLUME,
      { title: "Active", text: (group) => `${group.start.toFixed(0)}–${group.end.toFixed(0)} s`, numeric: true, class: "dim" },
      { title: "First request", text: (group) => gist(group.first_flow), wide: true },
    ],
    onSelect: aim,
    onActivate: (group) => follow(group.first_flow),
  });
  groups.element.hidden = true;

  function selectedFlow() {
    return table?.group_by ? groups.current?.first_flow : flows.current;
  }

  function aim() {
    const ids = flows.selection.map((flow) => flow.first_packet_id);
    followButton.disabled = !selectedFlow();
    aimAt(ids.length ? { label: plural(ids.length, "conversation"), ids, wholeFlows: true } : null);
  }

  return {
    element: [
      form({ class: "fields inline" }, list, options.elements, stepButton("List conversations"), h("span", { class: "grow" }), followButton),
      flows.element,
      groups.element,
    ],
    list,
    aim,
    pager() {
      if (!table) return [];
      const { filter, group_by, sort_by, offset, matched } = table;
      const shown = table.flows.length + table.groups.length;
      const turnTo = (next) => act({ action_type: "list_flows", filter, group_by, sort_by, offset: next, limit: PAGE_SIZE });
      return pager({ offset, shown, total: matched, size: shown }, turnTo);
    },
    show(observation, action) {
      table = observation.flow_table;
      flagged = new Set(observation.flagged_packet_ids);
      if (action.action_type === "list_flows") options.write(action);
      flows.element.hidden = Boolean(table.group_by);
      groups.element.hidden = !table.group_by;
      flows.show(table.flows, "No conversation matches.");
      groups.show(table.groups);
    },
  };
}

function gist({ request, reply, state }) {
  return request ? [request, reply].filter(Boolean).join(" ⇒ ") : state;
}
