// Flags, sessions, tags and the entry point, applied to the selected rows or to the filter.

import { codeInput, editorSection, field, fill, form, h, section, stepButton } from "../../widgets/dom.js";
import { plural } from "../../widgets/format.js";

export function packetReport(act, typedFilter) {
  const scope = h("select", { onchange: fit }, h("option", { value: "rows" }, "the selected rows"), h("option", { value: "filter" }, "all that the filter matches"));
  const wholeFlows = h("input", { type: "checkbox", checked: true });
  const name = codeInput();
  const pattern = h("select");
  const aimed = h("p", { class: "hint" });
  const standing = h("p");
  const sessions = h("ul", { class: "items", "aria-label": "Grouped sessions" });
  const flag = stepButton("Flag", () => act({ action_type: "flag_as_suspicious", ...chosen() }));
  const unflag = stepButton("Unflag", () => act({ action_type: "unflag", ...chosen() }));
  const entry = stepButton("Entry point", () => claim(target.ids[0]), { title: "Name the first selected row as the entry point" });
  const group = stepButton("Group as a session");
  const claim = (id) => act({ action_type: "identify_entry_point", claimed_entry_point: id });
  let target = null;

  function chosen() {
    if (scope.value === "filter") return { filter: typedFilter(), whole_flows: wholeFlows.checked };
    return { packet_ids: target.ids, whole_flows: wholeFlows.checked || Boolean(target.wholeFlows) };
  }

  function fit() {
    const byRows = scope.value === "rows";
    flag.disabled = unflag.disabled = group.disabled = byRows && !target;
    entry.disabled = !target;
    aimed.textContent = target ? `Selected: ${target.label}` : "No row is selected.";
  }

  function groupChosen() {
    const tag = pattern.value && { pattern_type: pattern.value };
    act({ action_type: "group_into_session", session_name: name.value.trim() || name.placeholder, ...chosen(), ...tag });
    name.value = "";
  }

  function session([session_name, ids], { tagged_patterns, pattern_types }) {
    const tag = h("select", { required: true, "aria-label": `Pattern of ${session_name}` }, patternOptions(pattern_types));
    tag.value = tagged_patterns[session_name] ?? "";
    const retag = () => act({ action_type: "tag_pattern", session_name, pattern_type: tag.value });
    return h(
      "li",
      {},
      h("div", { class: "row" }, h("code", { class: "grow" }, session_name), h("span", { class: "hint" }, plural(ids.length, "packet"))),
      form({ class: "row" }, retag, tag, stepButton("Tag", null, { class: "quiet", "data-key": session_name, "aria-label": `Tag ${session_name}` })),
    );
  }

  fit();
  return {
    verbs: ["flag_as_suspicious", "unflag", "group_into_session", "tag_pattern", "identify_entry_point"],
    element: [
      editorSection(
        "Mark packets",
        aimed,
        field("Apply to", scope),
        h("label", { class: "row" }, wholeFlows, "and the rest of their conversations"),
        h("div", { class: "row" }, flag, unflag, entry),
        form({ class: "stack" }, groupChosen, h("div", { class: "pair" }, field("Session name", name), field("Attack pattern", pattern)), group),
      ),
      section("Findings", standing, sessions),
    ],
    /** Say what is selected: `{label, ids, wholeFlows?}`, or null. */
    aim(selected) {
      target = selected;
      fit();
    },
    show(observation) {
      const { flagged_packet_ids, claimed_entry_point, grouped_sessions, pattern_types } = observation;
      const grouped = Object.entries(grouped_sessions);
      if (!pattern.length) fill(pattern, patternOptions(pattern_types));
      // Grouping under a name that is taken would replace that session.
      let number = 1;
      while (Object.hasOwn(grouped_sessions, `session-${number}`)) number += 1;
      name.placeholder = `session-${number}`;
      fill(
        standing,
        `${plural(flagged_packet_ids.length, "packet")} flagged. `,
        claimed_entry_point ? ["Entry point ", h("code", {}, claimed_entry_point), " ", stepButton("Withdraw", () => claim("none"), { class: "quiet" })] : "No entry point.",
      );
      fill(sessions, grouped.map((each) => session(each, observation)));
    },
  };
}

function patternOptions(patterns) {
  return [h("option", { value: "" }, "untagged"), patterns.map((each) => h("option", {}, each))];
}
