// A capture with Zeek's tables of it. A row's `frame` stands for its connection.

import { draftOf, stepButton } from "../../widgets/dom.js";
import { plural } from "../../widgets/format.js";
import { Tabs } from "../../widgets/tabs.js";
import { sqlConsole } from "../sql/console.js";
import { packetView } from "./view.js";

export function enterprisePacketView(desk) {
  const capture = packetView(desk, { flowsOnly: true });
  const follow = (frame) => desk.act({ action_type: "follow_stream", packet_id: String(frame) });
  let flagged = new Set();
  let target = null;

  const sql = sqlConsole(desk, {
    offers: ({ record }) => Number.isInteger(record.frame) && stepButton("Follow stream", () => follow(record.frame), { class: "small" }),
    isCited: ({ frame }) => flagged.has(frame),
    multiple: (columns) => columns.includes("frame"),
    onSelect(records) {
      const ids = [...new Set(records.map(({ frame }) => frame).filter(Number.isInteger))].map(String);
      target = ids.length ? { label: `the connections of ${plural(ids.length, "frame")}`, ids } : null;
      aim();
    },
  });
  const tabs = new Tabs("Sources", { "Zeek’s tables": sql.element, Capture: capture.evidence }, { onSelect: aim });

  function aim() {
    if (tabs.selected === "Capture") capture.aimAtTab();
    else capture.aimElsewhere(target);
  }

  return {
    ...capture,
    verbs: [...capture.verbs, ...sql.verbs],
    evidence: tabs.element,
    findings: [sql.notes, capture.findings],
    draft: draftOf({ capture: capture.draft, sql: sql.draft }),
    update(observation, action) {
      const verb = action.action_type;
      flagged = new Set(observation.flagged_packet_ids.map((id) => Number(id.replace(/\D/g, ""))));
      capture.update(observation, action);
      sql.update(observation, action);
      sql.refresh();
      tabs.select(sql.verbs.includes(verb) ? "Zeek’s tables" : capture.looks.includes(verb) ? "Capture" : tabs.selected);
    },
  };
}
