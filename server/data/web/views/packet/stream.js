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
  let stream;

  return {
    element,
    aim: () => aimAt(stream ? { label: "the followed stream", ids: [stream.flow.first_packet_id], wholeFlows: true } : null),
    pager() {
      if (!stream) return [];
      const { flow, offset, turns, total_turns } = stream;
      const turnTo = (next) => act({ action_type: "follow_stream", packet_id: flow.first_packet_id, offset: next });
      return pager({ offset, shown: turns.length, total: total_turns, size: turns.length }, turnTo);
    },
    show(followed) {
      stream = followed;
      const { client, server, filter, packets, state } = stream.flow;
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
