// A result's rows over time. A column called `n` counts for so many.

import { fill, h, stepButton } from "../../widgets/dom.js";
import { count, plural } from "../../widgets/format.js";
import { BUCKETS, charted, during, secondsOf, timestamp } from "./queries.js";

export function timeChart(run, isCited) {
  const element = h("figure", { class: "chart", "aria-label": "Events over time" });
  const weight = (records) => records.reduce((sum, { n }) => sum + (Number.isInteger(n) ? n : 1), 0);

  return {
    element,
    /** `sql` gave the records, unless it is null. */
    show(records, { sql, isWhole }) {
      const timed = records.filter(({ time }) => secondsOf(time) > 0);
      const times = timed.flatMap(({ time, last }) => [secondsOf(time), secondsOf(last) || secondsOf(time)]);
      const [start, end] = [Math.min(...times), Math.max(...times)];
      element.hidden = !(end > start);
      if (element.hidden) return;
      const noun = weight(timed) === timed.length ? "row" : "event";
      const span = end - start + 1;
      const buckets = Map.groupBy(timed, ({ time }) => Math.floor(((secondsOf(time) - start) * BUCKETS) / span));
      const peak = Math.max(...[...buckets.values()].map(weight));
      const edge = (at) => start + Math.ceil((at * span) / BUCKETS);
      const bar = (some, kind) => some.length > 0 && h("i", { class: kind, style: { height: `${(100 * weight(some)) / peak}%` } });

      function column(at) {
        const own = buckets.get(at);
        if (!own) return h("div");
        const bars = [bar(own, "listed"), bar(own.filter(isCited), "cited")];
        const title = `${plural(weight(own), noun)} from ${timestamp(edge(at))}`;
        if (!sql) return h("div", { title }, bars);
        return h("button", { type: "button", title: `${title}. Listing them costs a step.`, onclick: () => run(during(sql, edge(at), edge(at + 1))) }, bars);
      }

      const chartAll = sql && stepButton("Chart every row", () => run(charted(sql)), { class: "quiet" });
      fill(
        element,
        h("div", { class: "columns" }, Array.from({ length: BUCKETS }, (_, at) => column(at))),
        h(
          "figcaption",
          { class: "hint" },
          h("span", {}, timestamp(start).slice(5)),
          h("span", {}, isWhole ? plural(weight(timed), noun) : [`The ${count(timed.length)} rows shown `, chartAll]),
          h("span", {}, `${timestamp(end).slice(5)} UTC`),
        ),
      );
    },
  };
}
