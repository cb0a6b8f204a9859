// Tables of files and of matching lines.

import { button, fill, h, stepButton } from "../../widgets/dom.js";
import { count, plural, visible } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { localTime } from "./files.js";

export function fileList(act, report, open) {
  const { element, actions, show } = resultTable(act, {
    label: "Directory entries",
    empty: "No files.",
    key: (node) => node.path,
    columns: [
      { title: "Path", text: pathOf, wide: true },
      { title: "Mode", text: (node) => node.mode, class: "dim optional" },
      { title: "Owner", text: (node) => node.owner },
      { title: "Bytes", text: (node) => node.size && count(node.size), numeric: true, class: "optional" },
      { title: "Modified", text: (node) => localTime(node.mtime) },
      { title: "Changed", text: (node) => (node.mtime && node.ctime === node.mtime ? "same" : localTime(node.ctime)), class: "dim" },
    ],
    onActivate: (node) => open(node.path),
    onSelect: ([node]) =>
      fill(
        actions,
        node && (node.isListed || node.page ? button : stepButton)("Open", () => open(node.path)),
        node && fileActions(node, act, report),
      ),
  });
  return { element, show };
}

export function matchList(act, report, openAt) {
  const { element, actions, show } = resultTable(act, {
    label: "Matching lines",
    class: "lines",
    empty: "Search for text, and the matching lines show here.",
    columns: [
      { title: "File", cell: (match) => h("span", { title: match.path }, visible(match.path.split("/").at(-1))), class: "dim file" },
      { title: "Line", text: (match) => match.line_number, numeric: true, class: "dim" },
      { title: "Text", text: (match) => match.text, class: "text" },
    ],
    onActivate: openAt,
    onSelect: ([match]) => fill(actions, match && [stepButton("Open here", () => openAt(match)), timelineButton(match.text, report)]),
  });
  return {
    element,
    show: (matches, action, next) => show(`${plural(matches.length, "line")} in ${action.path}`, matches, action, next, "No line matches."),
  };
}

export function fileActions({ path, kind, sha256 }, act, report) {
  if (kind === "directory") return [];
  return [
    !sha256 && stepButton("Stat", () => act({ action_type: "stat", path }), { title: "Mode, owner, times and SHA-256" }),
    report.asks("modified_files") && button("Report as modified", () => report.addFile(path)),
    sha256 && report.asks("backdoor_sha256") && button("Report as backdoor", () => report.setBackdoor(sha256)),
  ];
}

export function timelineButton(line, report) {
  return report.asks("timeline") && button("Add to timeline", () => report.addLine(line));
}

function resultTable(act, options) {
  const grid = new Grid(options);
  const heading = h("span", { class: "hint grow clip" });
  const actions = h("span", { class: "contents" });
  const more = h("span", { class: "contents" });
  return {
    element: [grid.element, h("div", { class: "toolbar" }, heading, actions, more)],
    actions,
    show(title, rows, action, next = null, empty = undefined) {
      fill(heading, visible(title));
      fill(more, next !== null && stepButton("Next", () => act({ ...action, offset: next })));
      grid.show(rows, empty);
    },
  };
}

function pathOf({ path, kind, target }) {
  return kind === "directory" ? `${path}/` : target ? `${path} → ${target}` : path;
}
