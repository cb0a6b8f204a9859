// A SIEM: the SQL console, and beside it the answer that the task asks for.
//
// An answer is a function of the desk and the console that returns:
//   element          its part of the report
//   read(), write()  the report, as submit_report takes it
//   offers(cell), isCited(record)  as the console takes them
//   update(observation, action), doubts(), verbs, draft  as a view has them, where it needs them

import { draftOf } from "../../widgets/dom.js";
import { sqlConsole } from "../sql/console.js";

export const siemView = (makeAnswer) => (desk) => {
  const sql = sqlConsole(desk, { offers: (cell) => answer.offers(cell), isCited: (record) => answer.isCited?.(record) });
  const answer = makeAnswer(desk, sql);
  return {
    title: "Logs",
    verbs: [...sql.verbs, ...(answer.verbs ?? [])],
    evidence: sql.element,
    findings: [sql.notes, answer.element],
    submission: () => ({ report: answer.read() }),
    doubts: answer.doubts,
    draft: draftOf({ sql: sql.draft, answer: answer.draft ?? answer }),
    update(observation, action) {
      sql.update(observation, action);
      answer.update?.(observation, action);
      if (action.action_type === "submit_report") answer.write(action.report ?? {});
    },
  };
};
