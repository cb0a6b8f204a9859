// A followed stream: what the client and the server said in turn.

import { fill, h } from "../../widgets/dom.js";
import { plural } from "../../widgets/format.js";
import { pager } from "../../widgets/pager.js";

export function streamView(act, aimAt) {
  const element = h(
    "div",
    { class: "stream scroll", tabindex: 0, role: "region", "aria-label": "Dialogue" },
    h("p", { class: "empty" }, "Select a packet or a conversation, and follow its stream."),
  );
  const paging = pager(act);
  let stream;

  return {
    element,
    aim: () => aimAt(stream ? { label: "the followed stream", ids: [stream.flow.first_packet_id], wholeFlows: true } : null),
    paging: paging.element,
    applied: () => stream && { filter: stream.flow.filter, label: "the followed stream", wholeFlows: true },
    show(followed) {
      stream = followed;
      const { client, server, filter, packets, state, first_packet_id } = stream.flow;
      const page = { shown: stream.turns.length, total: stream.total_turns, size: stream.turns.length };
      paging.show({ action_type: "follow_stream", packet_id: first_packet_id, offset: stream.offset }, page);
      const facts = [`${client} → ${server}`, filter, plural(packets, "packet"), state];
      fill(
        element,
        h("code", {}, facts.filter(Boolean).join(" · ")),
        stream.turns.length ? stream.turns.map(turn) : h("p", { class: "empty" }, "No data was sent."),
      );
      element.scrollTop = 0;
    },
  };
}

/** The server escapes line ends, so that a payload cannot forge a row. Here each turn has its own box. */
function turn({ packet_id, from_client, time, size, text }) {
  const side = from_client ? "client" : "server";
  return h(
    "article",
    { class: side },
    h("p", { class: "hint" }, `${side} · ${packet_id} · +${time.toFixed(2)} s · ${plural(size, "byte")}`),
    h("pre", {}, text.replace(/\\\\|(?:\\r)?\\n/g, (escape) => (escape === "\\\\" ? escape : "\n")).trimEnd()),
  );
}
