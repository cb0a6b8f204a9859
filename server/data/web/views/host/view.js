// A host's files: a tree, a viewer, two kinds of search, and the report.

import { h } from "../../widgets/dom.js";
import { Tabs } from "../../widgets/tabs.js";
import { caseNotes } from "../case.js";
import { HostFiles, linesOf } from "./files.js";
import { readListing, withContext } from "./listings.js";
import { reportForm } from "./report.js";
import { factList, fileList, matchList } from "./results.js";
import { searchBar } from "./search.js";
import { fileTree } from "./tree.js";
import { fileViewer } from "./viewer.js";

const CONTEXT_BYTES = 1024;

/** `extraFields` adds text fields to the report, as `{name: label}`. */
export function hostView(desk, extraFields = {}) {
  const { act } = desk;
  const files = new HostFiles();
  const report = reportForm(extraFields);
  const search = searchBar(desk);
  const bench = { act, files, report, open, openAt };
  const tree = fileTree(files, { open, onChoose: search.aimAt });
  const viewer = fileViewer(bench);
  const listing = fileList(bench);
  const matches = matchList(bench);
  const facts = factList(bench);
  const notes = caseNotes();
  const isEnterprise = desk.tools.some(({ name }) => name === "timeline");
  const tabs = new Tabs("Looks", { Listing: listing.element, Viewer: viewer.element, Matches: matches.element, ...(isEnterprise && { Survey: facts.element }) });
  let isOpening = true;
  let soughtLine;

  /** What has been seen once is shown again for free, as a model has it in its context. */
  function open(path) {
    const node = files.at(path);
    if (node.kind === "directory") {
      if (node.isListed) showListing(node);
      else act({ action_type: "list_dir", path });
    } else if (node.page) showFile(node);
    else act({ action_type: "read_file", path });
  }

  function openAt({ path, offset, number }) {
    soughtLine = number;
    return act({ action_type: "read_file", path, offset: Math.max(0, offset - CONTEXT_BYTES) });
  }

  function showListing(node) {
    listing.show(node.path, [...node.children.values()]);
    tabs.select("Listing");
  }

  function showFile(node) {
    tabs.select("Viewer");
    viewer.show(node, soughtLine);
    soughtLine = undefined;
    tree.reveal(node);
  }

  const survey = (kind, title) => ({ output, next_host_offset }, action) => {
    facts.show(title, readListing(kind, output), { action, next: next_host_offset });
    tabs.select("Survey");
  };

  const looks = {
    timeline: survey("timeline", "When files were modified, changed and born"),
    verify_packages: survey("verify_packages"),
    list_dir({ directory_entries, next_host_offset }, action) {
      const node = files.at(action.path, "directory");
      node.isListed ||= next_host_offset === null && (action.offset ?? 0) <= node.children.size;
      listing.show(node.path, files.learn(directory_entries), { action, next: next_host_offset });
      tabs.select("Listing");
      tree.reveal(node);
    },
    find({ directory_entries, next_host_offset }, action) {
      listing.show(`Found under ${action.path ?? "/"}`, files.learn(directory_entries), { action, next: next_host_offset });
      tabs.select("Listing");
    },
    grep(observation, action) {
      if (action.count) return survey("count")(observation, action);
      const { grep_matches, output, next_host_offset } = observation;
      const hits = grep_matches.map((match) => ({ ...match, number: match.line_number }));
      const lines = files.learnLines(action.context && hits.length ? withContext(hits, output) : hits);
      matches.show(`Matches in ${action.path}`, lines, { action, next: next_host_offset, shown: hits.length, empty: output });
      tabs.select("Matches");
    },
    read_file({ file_page, output, next_host_offset }, action) {
      const node = files.at(action.path);
      // A link or an empty file has no page, only a note.
      node.page = { ...(file_page ?? { note: output }), next: next_host_offset };
      if (file_page) files.learnLines(linesOf(file_page));
      showFile(node);
    },
    stat({ directory_entries }) {
      showFile(files.learn(directory_entries)[0]);
    },
  };

  return {
    title: "Host",
    verbs: Object.keys(looks),
    evidence: h("div", { class: "host" }, tree.element, h("div", { class: "panel" }, search.element, tabs.element)),
    findings: [isEnterprise && notes.element, report.element],
    submission: () => ({ report: report.read() }),
    doubts: report.doubts,
    draft: report,
    update(observation, action) {
      if (isOpening) {
        isOpening = false;
        report.ask(observation.host);
        notes.show(observation.output.split("\n").filter((line) => !/^(\/|\d+ files)/.test(line)));
        tree.name(observation.host.hostname);
        looks.list_dir(observation, { action_type: "list_dir", path: "/" });
      }
      if (action.action_type === "submit_report") report.write(action.report ?? {});
      looks[action.action_type]?.(observation, action);
      search.show(action);
      tree.draw();
    },
  };
}
