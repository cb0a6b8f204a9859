// The conversation table, one row for each or rolled up into groups.

import { form, h, stepButton } from "../../widgets/dom.js";
import { count, plural } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { pager } from "../../widgets/pager.js";
import { schemaFields } from "../../widgets/schema-fields.js";

const PAGE_SIZE = 100;
const VOLUME = [
  { title: "Packets", text: (row) => (isPartly(row) ? `${count(row.flagged)}/${count(row.packets)}` : count(row.packets)), numeric: true, class: "share" },
  { title: "Sent", text: (row) => count(row.sent), numeric: true, class: "dim optional" },
  { title: "Received", text: (row) => count(row.received), numeric: true, class: "dim optional" },
];

export function flowTable({ tools, act }, aimAt, typedFilter) {
  const { parameters } = tools.find(({ name }) => name === "list_flows");
  const options = schemaFields(parameters, { omit: ["filter", "offset", "limit"] });
  const list = (filter) => act({ action_type: "list_flows", filter, ...options.read(), limit: PAGE_SIZE });
  const follow = (row) => act({ action_type: "follow_stream", packet_id: row.ids[0] });
  const followButton = stepButton("Follow stream", () => follow(onShow().current), { disabled: true });
  const paging = pager(act);
  const shared = { multiple: true, key: (row) => row.ids.join(), mark, onSelect: aim, onActivate: follow };
  let table;
  let members;

  const flows = new Grid({
    ...shared,
    label: "Conversations",
    empty: "List the conversations that the display filter matches, or roll them up.",
    columns: [
      { title: "Start", text: (flow) => flow.start.toFixed(1), numeric: true, class: "id" },
      { title: "Client", text: (flow) => flow.client },
      { title: "Server", text: (flow) => flow.server },
      ...VOLUME,
      { title: "First request", text: gist, wide: true },
    ],
  });
  const groups = new Grid({
    ...shared,
    key: (group) => `${table.group_by} ${group.name}`,
    label: "Groups of conversations",
    empty: "No conversation matches.",
    columns: [
      { title: "Group", text: (group) => group.name, wide: true, class: "id" },
      { title: "Flows", text: (group) => count(group.flows), numeric: true },
      { title: "Clients", text: (group) => count(group.clients), numeric: true },
      ...VOLUME,
      { title: "Active", text: (group) => `${group.start.toFixed(0)}–${group.end.toFixed(0)} s`, numeric: true, class: "dim" },
      { title: "First request", text: (group) => gist(group.first_flow), wide: true },
    ],
  });
  groups.element.hidden = true;

  const onShow = () => (table?.group_by ? groups : flows);

  function aim() {
    const { selection } = onShow();
    const ids = selection.flatMap((row) => row.ids);
    const packets = selection.reduce((sum, row) => sum + row.packets, 0);
    followButton.disabled = !ids.length;
    aimAt(ids.length ? { label: `${plural(ids.length, "conversation")}, of ${plural(packets, "packet")}`, ids, wholeFlows: true } : null);
  }

  return {
    element: [
      form({ class: "fields inline" }, () => list(typedFilter()), options.elements, stepButton("List conversations"), h("span", { class: "grow" }), followButton),
      flows.element,
      groups.element,
    ],
    paging: paging.element,
    list,
    aim,
    applied: () => table && { filter: table.filter, label: `the conversations of all ${plural(table.matched, "row")}`, wholeFlows: true },
    show({ flow_table, metadata }, action) {
      const { row_flows, row_flagged } = metadata.extras;
      const { filter, group_by, sort_by, offset, matched } = (table = flow_table);
      members = row_flows ?? members;
      const rows = (given) => given.map((row, at) => ({ ...row, ids: members[at], flagged: row_flagged[at] }));
      if (action.action_type === "list_flows") options.write(action);
      flows.element.hidden = Boolean(group_by);
      groups.element.hidden = !group_by;
      flows.show(rows(table.flows), "No conversation matches.");
      groups.show(rows(table.groups));
      const query = { action_type: "list_flows", filter, group_by, sort_by, offset, limit: PAGE_SIZE };
      paging.show(query, { shown: members.length, total: matched, size: PAGE_SIZE });
    },
  };
}

const isPartly = ({ flagged, packets }) => flagged > 0 && flagged < packets;

function mark(row) {
  return isPartly(row) ? "partly" : row.flagged > 0 && "flagged";
}

function gist({ request, reply, state }) {
  return request ? [request, reply].filter(Boolean).join(" ⇒ ") : state;
}
