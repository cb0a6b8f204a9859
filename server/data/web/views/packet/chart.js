// Packets over time in the whole capture, with the listed ones picked out.

import { fill, h } from "../../widgets/dom.js";
import { clock, count, plural } from "../../widgets/format.js";

export function trafficChart() {
  const element = h("figure", { class: "chart", "aria-label": "Traffic over time" });
  return {
    element,
    show({ connection_graph_summary: capture, total_packets, visible_packets }) {
      const { bucket_seconds, packets } = capture.traffic_over_time;
      const bucketOf = ({ timestamp }) => Math.min(packets.length - 1, Math.floor((timestamp - capture.start_time) / bucket_seconds));
      const listed = Map.groupBy(visible_packets, bucketOf);
      const peak = Math.max(...packets);
      const bar = (number, kind) => number > 0 && h("i", { class: kind, style: { height: `${(100 * number) / peak}%` } });
      const column = (number, at) =>
        h("div", { title: `${plural(number, "packet")} from ${(at * bucket_seconds).toFixed(1)} s` }, bar(number), bar(listed.get(at)?.length, "listed"));
      fill(
        element,
        h("div", { class: "columns", role: "img", "aria-label": `At most ${count(peak)} packets in ${bucket_seconds.toFixed(1)} seconds` }, packets.map(column)),
        h(
          "figcaption",
          { class: "hint" },
          h("span", {}, `${clock(capture.start_time)} UTC`),
          h("span", {}, `${plural(total_packets, "packet")} · ${plural(capture.flows, "conversation")} · ${plural(capture.hosts, "host")}`),
          h("span", {}, `+${capture.duration.toFixed(0)} s`),
        ),
      );
    },
  };
}
