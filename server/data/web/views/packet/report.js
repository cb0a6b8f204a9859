// Flags, sessions, tags and the entry point, applied to the selected rows or to the filter.

import { choose } from "../../widgets/dialog.js";
import { codeInput, draftOf, editorSection, field, fill, form, h, section, stepButton } from "../../widgets/dom.js";
import { plural } from "../../widgets/format.js";

/** With `flowsOnly`, the task flags whole conversations whatever is asked. */
export function packetReport(act, { flowsOnly }) {
  const scope = h("select", { onchange: fit }, h("option", { value: "rows" }, "the selected rows"), h("option", { value: "filter" }, "all that the filter matches"));
  const wholeFlows = h("input", { type: "checkbox", onchange: () => (wantsWholeFlows = wholeFlows.checked) });
  const name = codeInput();
  const pattern = h("select");
  const aimed = h("p", { class: "hint", role: "status", "aria-label": "Target" });
  const standing = h("p");
  const sessions = h("ul", { class: "items", "aria-label": "Grouped sessions" });
  const flag = stepButton("Flag", () => act({ action_type: "flag_as_suspicious", ...chosen() }));
  const unflag = stepButton("Unflag", () => act({ action_type: "unflag", ...chosen() }));
  const entry = stepButton("Entry point", () => claim(targets.rows.ids[0]), { title: "Name the first selected row as the entry point" });
  const group = stepButton("Group as a session");
  const claim = (id) => act({ action_type: "identify_entry_point", claimed_entry_point: id });
  const tagging = ([session_name, pattern_type]) => ({ action_type: "tag_pattern", session_name, pattern_type });
  const targets = { rows: null, filter: null };
  let wantsWholeFlows = true;
  let unsentTags = new Map();
  let seen;

  function chosen() {
    const { ids, filter } = targets[scope.value];
    return { ...(ids ? { packet_ids: ids } : { filter }), whole_flows: wholeFlows.checked };
  }

  function fit() {
    const target = targets[scope.value];
    flag.disabled = unflag.disabled = group.disabled = !target;
    entry.disabled = !targets.rows;
    wholeFlows.disabled = Boolean(flowsOnly || target?.wholeFlows);
    wholeFlows.checked = wholeFlows.disabled || wantsWholeFlows;
    aimed.textContent = target ? `Target: ${target.label}.` : scope.value === "rows" ? "No row is selected." : "There is no filter.";
  }

  const isTaken = (text) => Object.hasOwn(seen.grouped_sessions, text);

  function freeName(stem, number) {
    return isTaken(`${stem}-${number}`) ? freeName(stem, number + 1) : `${stem}-${number}`;
  }

  async function groupChosen() {
    const grouping = { ...chosen(), ...(pattern.value && { pattern_type: pattern.value }) };
    const asked = name.value.trim() || name.placeholder;
    const session_name = isTaken(asked) ? await askAboutName(asked) : asked;
    if (session_name) act({ action_type: "group_into_session", session_name, ...grouping });
  }

  function askAboutName(asked) {
    const other = freeName(asked, 2);
    const size = plural(seen.grouped_sessions[asked].length, "packet");
    const effect = `It has ${size}. If you replace it, they stay flagged but are in no session. Sessions with the same tag are graded as one.`;
    return choose(`There is already a session called ${asked}`, effect, { [`Keep it, and call this one ${other}`]: other, "Replace it": asked, Cancel: undefined });
  }

  function session([session_name, ids]) {
    const applied = Object.hasOwn(seen.tagged_patterns, session_name) ? seen.tagged_patterns[session_name] : "";
    const onchange = () => {
      if (tag.value === applied) unsentTags.delete(session_name);
      else unsentTags.set(session_name, tag.value);
      note.hidden = !unsentTags.has(session_name);
    };
    const tag = h("select", { required: true, "aria-label": `Pattern of ${session_name}`, onchange }, patternOptions(seen.pattern_types));
    const note = h("p", { class: "hint warn" }, "Not applied until you press Tag.");
    tag.options[0].disabled = Boolean(applied); // no verb takes a tag off
    tag.value = unsentTags.get(session_name) ?? applied;
    onchange();
    const apply = stepButton("Tag", null, { class: "quiet", "data-key": session_name, "aria-label": `Tag ${session_name}` });
    return h(
      "li",
      {},
      h("div", { class: "row" }, h("code", { class: "grow" }, session_name), h("span", { class: "hint" }, plural(ids.length, "packet"))),
      form({ class: "row" }, () => act(tagging([session_name, tag.value])), tag, apply),
      note,
    );
  }

  function showSessions() {
    unsentTags = new Map([...unsentTags].filter(([session_name]) => isTaken(session_name)));
    fill(sessions, Object.entries(seen.grouped_sessions).map(session));
  }

  fit();
  return {
    verbs: ["flag_as_suspicious", "unflag", "group_into_session", "tag_pattern", "identify_entry_point"],
    element: [
      editorSection(
        "Mark packets",
        field("Apply to", scope),
        h("label", { class: "row" }, wholeFlows, "and the rest of their conversations"),
        aimed,
        h("div", { class: "row" }, flag, unflag, entry),
        form({ class: "stack" }, groupChosen, h("div", { class: "pair" }, field("Session name", name), field("Attack pattern", pattern)), group),
      ),
      section("Findings", standing, sessions),
    ],
    /** Say what "rows" or "filter" stands for: `{label, ids or filter, wholeFlows?}`, or null. */
    aim(kind, target) {
      targets[kind] = target;
      fit();
    },
    doubts: () => [...unsentTags].map((each) => ({ text: `The tag ${each[1]} is chosen for ${each[0]}, but not applied.`, action: tagging(each) })),
    draft: draftOf({
      name,
      pattern,
      tags: {
        read: () => [...unsentTags],
        write(tags) {
          unsentTags = new Map(tags);
          showSessions();
        },
      },
    }),
    show(observation, action) {
      const { flagged_packet_ids, claimed_entry_point, pattern_types } = (seen = observation);
      if (!pattern.length) fill(pattern, patternOptions(pattern_types));
      if (action.action_type === "group_into_session") name.value = pattern.value = "";
      if (action.pattern_type) unsentTags.delete(action.session_name.trim());
      name.placeholder = freeName("session", 1);
      fill(
        standing,
        `${plural(flagged_packet_ids.length, "packet")} flagged. `,
        claimed_entry_point ? ["Entry point ", h("code", {}, claimed_entry_point), " ", stepButton("Withdraw", () => claim("none"), { class: "quiet" })] : "No entry point.",
      );
      showSessions();
    },
  };
}

function patternOptions(patterns) {
  return [h("option", { value: "" }, "untagged"), patterns.map((each) => h("option", {}, each))];
}
