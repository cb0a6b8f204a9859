// Tables of files and of matching lines.

import { button, fill, h, stepButton } from "../../widgets/dom.js";
import { count, visible } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { pager } from "../../widgets/pager.js";
import { localTime } from "./files.js";
import { isInHistory, timeOf } from "./times.js";

const PAGE_SIZE = 100;

export function fileList({ act, report, open }) {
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
    onSelect: ([node]) => fill(actions, node && [openButton(node, open), fileActions(node, act, report)]),
  });
  return { element, show };
}

export function matchList(bench) {
  const { act, openAt } = bench;
  const { element, actions, show } = resultTable(act, {
    label: "Matching lines",
    class: "lines",
    mark: (match) => match.isContext && "dim",
    empty: "Search for text, and the matching lines show here.",
    columns: [
      { title: "File", cell: (match) => h("span", {}, visible(match.path)), class: "dim file" },
      { title: "Line", text: (match) => match.number, numeric: true, class: "dim" },
      { title: "Text", text: (match) => match.text, class: "text" },
    ],
    onActivate: openAt,
    onSelect: ([match]) => fill(actions, match && [stepButton("Open here", () => openAt(match)), timelineButton(match, bench)]),
  });
  return { element, show };
}

/** Rows about files, as `readListing` gives them. */
export function factList({ act, files, report, open }) {
  const element = h("div", { class: "contents" }, h("p", { class: "empty" }, "Search for file times, altered packages or counts of lines, and they show here."));
  const tables = new Map();
  const column = (title) => ({ title, text: (row) => row[title], numeric: ["Bytes", "Lines"].includes(title), class: ["Mode", "Bytes", "Kind"].includes(title) && "dim optional" });

  function tableWith(titles) {
    const table = resultTable(act, {
      label: "Files found",
      columns: [...titles.map(column), { title: "Path", text: (row) => row.path, class: "text" }],
      class: "lines",
      onActivate: ({ path }) => open(path),
      onSelect: ([row]) =>
        fill(
          table.actions,
          row && [openButton(files.at(row.path), open), fileActions(files.at(row.path), act, report)],
          row?.Time && button("Add to timeline", () => report.addEvent({ timestamp: row.Time, detail: row.path })),
        ),
    });
    return table;
  }

  return {
    element,
    show(title, { titles, rows, remark }, look) {
      if (!tables.has(titles.join())) tables.set(titles.join(), tableWith(titles));
      const table = tables.get(titles.join());
      fill(element, table.element);
      table.show(title ?? remark, rows, { ...look, empty: remark });
    },
  };
}

function openButton(node, open) {
  return (node.isListed || node.page ? button : stepButton)("Open", () => open(node.path));
}

export function fileActions({ path, kind, sha256 }, act, report) {
  if (kind === "directory") return [];
  return [
    !sha256 && stepButton("Stat", () => act({ action_type: "stat", path }), { title: "Mode, owner, times and SHA-256" }),
    report.asks("modified_files") && button("Report as modified", () => report.addFile(path)),
    sha256 && report.asks("backdoor_sha256") && button("Report as backdoor", () => report.setBackdoor(sha256)),
  ];
}

export function timelineButton(line, { files, report, openAt }) {
  if (!report.asks("timeline")) return null;
  const time = () => timeOf(line, files.above(line));
  const add = () => report.addEvent({ timestamp: time(), detail: line.text });
  if (time() || !isInHistory(line) || files.above(line).length || line.number === 1) return button("Add to timeline", add);
  return stepButton("Add to timeline", () => openAt(line).then(add), { title: "Its time is on the line above, which has to be read" });
}

function resultTable(act, options) {
  const grid = new Grid(options);
  const heading = h("span", { class: "hint grow clip" });
  const actions = h("span", { class: "contents" });
  const paging = pager(act);
  return {
    element: [grid.element, h("div", { class: "toolbar" }, heading, actions, paging.element)],
    actions,
    /** `action` gave these rows, and `next` is the offset of the rest. Without them, the rows are all that there is. */
    show(title, rows, { action, next, shown = rows.length, empty } = {}) {
      fill(heading, visible(title));
      if (action?.offset > 0 || next > 0) paging.show(action, { shown, size: PAGE_SIZE, hasMore: next !== null });
      else paging.clear();
      grid.show(rows, empty);
    },
  };
}

function pathOf({ path, kind, target }) {
  return kind === "directory" ? `${path}/` : target ? `${path} → ${target}` : path;
}
