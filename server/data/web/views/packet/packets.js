// The packet table, and the payload of the selected packet.

import { fill, h, stepButton } from "../../widgets/dom.js";
import { plural, visible } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { pager } from "../../widgets/pager.js";
import { payloadView } from "./payload.js";

const PAGE_SIZE = 100;

export function packetTable(act, aimAt) {
  const detail = h("div", { class: "detail scroll" });
  const follow = ({ packet_id }) => act({ action_type: "follow_stream", packet_id });
  const paging = pager(act);
  const payloads = new Map();
  const listing = (filter) => ({ action_type: "list_packets", filter, limit: PAGE_SIZE });
  let seen;
  let flagged;

  const grid = new Grid({
    label: "Packets",
    empty: "No packet matches.",
    multiple: true,
    key: (packet) => packet.packet_id,
    mark: (packet) => flagged.has(packet.packet_id) && "flagged",
    columns: [
      { title: "Packet", text: (packet) => packet.packet_id, class: "id" },
      { title: "Time", text: (packet) => (packet.timestamp - seen.connection_graph_summary.start_time).toFixed(3), numeric: true, class: "dim optional" },
      { title: "Source", text: (packet) => endpoint(packet.src_ip, packet.src_port) },
      { title: "Destination", text: (packet) => endpoint(packet.dst_ip, packet.dst_port) },
      { title: "Proto", text: (packet) => packet.protocol, class: "dim optional" },
      { title: "Bytes", text: (packet) => packet.length, numeric: true, class: "dim optional" },
      { title: "Info", text: (packet) => packet.info, wide: true },
    ],
    onSelect() {
      describe(grid.current);
      aim();
    },
    onActivate: follow,
  });

  function aim() {
    const ids = grid.selection.map((packet) => packet.packet_id);
    aimAt(ids.length ? { label: plural(ids.length, "packet"), ids } : null);
  }

  function describe(packet) {
    if (!packet) return fill(detail);
    const { packet_id, protocol, stream, ttl, flags, payload_size, is_revealed, full_payload, payload_preview } = packet;
    const facts = [packet_id, stream === null ? protocol : `${protocol} stream ${stream}`, flags.join(","), `TTL ${ttl}`, `${plural(payload_size, "byte")} of payload`];
    fill(
      detail,
      h(
        "div",
        { class: "row" },
        h("code", { class: "grow" }, facts.filter(Boolean).join(" · ")),
        !is_revealed && stepButton("Inspect payload", () => act({ action_type: "inspect_packet", packet_id })),
        stepButton("Follow stream", () => follow(packet)),
      ),
      is_revealed ? full_payload && payloadView(payloads.get(packet_id), full_payload) : payload_preview && h("pre", { class: "dim" }, visible(payload_preview)),
    );
  }

  return {
    element: [grid.element, detail],
    paging: paging.element,
    list: (filter) => act(listing(filter)),
    aim,
    applied: () => ({ filter: seen.packet_listing.filter, label: `all ${plural(seen.packet_listing.matched, "packet")} listed` }),
    show(observation, verb) {
      const { filter, offset, matched } = observation.packet_listing;
      seen = observation;
      if (verb === "inspect_packet") payloads.set(seen.inspected_packet.packet_id, seen.metadata.extras.payload_hex);
      paging.show({ ...listing(filter), offset }, { shown: seen.visible_packets.length, total: matched, size: PAGE_SIZE });
      flagged = new Set(observation.flagged_packet_ids);
      grid.show(observation.visible_packets);
      if (verb !== "inspect_packet") return;
      if (grid.current?.packet_id !== seen.inspected_packet.packet_id) grid.reveal((packet) => packet.packet_id === seen.inspected_packet.packet_id);
      describe(seen.inspected_packet); // it need not be among those listed
      grid.keepInView();
    },
  };
}

function endpoint(address, port) {
  if (!port) return address;
  return address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
}
