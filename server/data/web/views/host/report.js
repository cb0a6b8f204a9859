// The forensic report. It shows the fields that the task grades.

import { codeInput, field, section } from "../../widgets/dom.js";
import { timelineEditor } from "./timeline.js";

const TEXT_FIELDS = {
  compromised_user: "Compromised user",
  initial_ip: "Initial address",
  backdoor_sha256: "Backdoor SHA-256",
};

export function reportForm(extraFields) {
  const files = codeInput({ rows: 3, placeholder: "One path on each line", wrap: "off" }, "textarea");
  const paths = () => files.value.split("\n").map((line) => line.trim()).filter(Boolean);
  const timeline = timelineEditor();
  const parts = {
    ...textParts(TEXT_FIELDS),
    modified_files: { element: field("Modified files", files), read: paths, write: (list = []) => (files.value = list.join("\n")) },
    timeline,
    ...textParts(extraFields),
  };

  return {
    element: section("Report", Object.values(parts).map(({ element }) => element)),
    ask(facts) {
      timeline.offer(facts);
      for (const [name, { element }] of Object.entries(parts)) {
        element.hidden = !facts.report_fields.includes(name) && !(name in extraFields);
      }
    },
    asks: (name) => !parts[name].element.hidden,
    /** What is blank is left out, so that an untouched form is the empty report of a clean host. */
    read: () => Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, part.read()]).filter(([, value]) => value.length)),
    write(report) {
      for (const [name, part] of Object.entries(parts)) part.write(report[name] ?? undefined);
    },
    addFile: (path) => parts.modified_files.write([...new Set([...paths(), path])]),
    setBackdoor: parts.backdoor_sha256.write,
    addEvent: timeline.add,
    doubts: timeline.doubts,
  };
}

function textParts(labels) {
  const part = (label) => {
    const input = codeInput();
    return { element: field(label, input), read: () => input.value.trim(), write: (text = "") => (input.value = text) };
  };
  return Object.fromEntries(Object.entries(labels).map(([name, label]) => [name, part(label)]));
}
