// One file: what is known of it, and a page of its text with line numbers.

import { fill, h, stepButton } from "../../widgets/dom.js";
import { count, plural, visible } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";
import { linesOf, localTime } from "./files.js";
import { fileActions, timelineButton } from "./results.js";

const PAGE_BYTES = 16_000;

export function fileViewer(bench) {
  const { act, report } = bench;
  const header = h("div", { class: "file-header" });
  const lineActions = h("span", { class: "contents" });
  const place = h("span", { class: "hint grow" });
  const paging = h("span", { class: "contents" });
  const grid = new Grid({
    label: "Lines",
    class: "lines headless",
    empty: "Open a file from the tree.",
    key: ({ path, number }) => `${number} ${path}`,
    columns: [
      { title: "Line", text: (line) => line.number, numeric: true, class: "dim gutter" },
      { title: "Text", text: (line) => line.text, class: "text" },
    ],
    onSelect: ([line]) => fill(lineActions, line && timelineButton(line, bench)),
  });

  function pageButtons({ path, kind, page }) {
    const read = (text, offset, max_bytes = PAGE_BYTES) => stepButton(text, () => act({ action_type: "read_file", path, offset, max_bytes }));
    if (!page) return kind !== "directory" && read("Read", 0);
    return [
      page.offset > 0 && read("Previous", Math.max(0, page.offset - PAGE_BYTES), Math.min(page.offset, PAGE_BYTES)),
      page.next !== null && [read("Next", page.next), read("End", -PAGE_BYTES)],
    ];
  }

  return {
    element: [header, grid.element, h("div", { class: "toolbar" }, place, lineActions, paging)],
    show(node, soughtLine) {
      const { path, page, sha256 } = node;
      fill(
        header,
        h("div", { class: "row" }, h("h3", { class: "grow" }, visible(path)), fileActions(node, act, report)),
        node.mode && h("p", {}, visible(facts(node))),
        sha256 && h("p", {}, `SHA-256 ${sha256}`),
      );
      fill(place, page?.text && `Bytes ${count(page.offset)}–${count(page.next ?? page.total_bytes)} of ${count(page.total_bytes)}`);
      fill(paging, pageButtons(node));
      grid.show(page?.text ? linesOf(page) : [], page?.note ?? "Not read yet.");
      grid.reveal((line) => line.number === soughtLine);
    },
  };
}

function facts({ mode, owner, group, size, mtime, ctime }) {
  return `${mode} ${owner}:${group} · ${plural(size, "byte")} · modified ${localTime(mtime)} · changed ${localTime(ctime)}`;
}
