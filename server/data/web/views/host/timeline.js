// The phases of the attack, in the order in which the visitor puts them.

import { button, codeInput, h } from "../../widgets/dom.js";

export function timelineEditor() {
  const list = h("ol", { class: "items timeline", "aria-label": "Timeline" });
  const addButton = button("Add phase", () => add({}).focus());
  const readers = new WeakMap();
  let phases = [];
  let needsTimes = false;

  const read = () => [...list.children].map((item) => readers.get(item)());

  /** Returns the new event's first control. With no phase given, it is the first one not yet used. */
  function add({ phase: given, timestamp, detail }) {
    const used = read().map((event) => event.phase);
    const phase = h("select", { "aria-label": "Phase" }, phases.map((name) => h("option", {}, name)));
    phase.value = given?.trim().toLowerCase() ?? phases.find((name) => !used.includes(name)) ?? phases.at(-1);
    const time = codeInput({ "aria-label": "Time", placeholder: "time, as the log writes it", value: timestamp, required: needsTimes });
    const note = h("input", { "aria-label": "Detail", placeholder: "detail (optional)", value: detail });
    const item = h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        phase,
        h("span", { class: "grow" }),
        tool("↑", "Move earlier", () => item.previousSibling && item.after(item.previousSibling)),
        tool("↓", "Move later", () => item.nextSibling && item.before(item.nextSibling)),
        tool("×", "Remove phase", () => {
          item.remove();
          addButton.focus();
        }),
      ),
      time,
      note,
    );
    readers.set(item, () => ({
      phase: phase.value,
      ...(time.value.trim() && { timestamp: time.value }),
      ...(note.value.trim() && { detail: note.value }),
    }));
    list.append(item);
    return phase;
  }

  return {
    element: h("div", { class: "field" }, h("span", {}, "Timeline"), list, addButton),
    offer(facts) {
      [phases, needsTimes] = [facts.phases, facts.asks_for_times];
    },
    /** Only the first entry of a phase is graded. */
    doubts: () =>
      read().flatMap(({ phase, timestamp }, at, events) => {
        if (events.findIndex((event) => event.phase === phase) < at) return { text: `The timeline has ${phase} more than once, and only the first counts.` };
        return needsTimes && !timestamp ? { text: `The phase ${phase} has no time, so it does not count.` } : [];
      }),
    read,
    write(events = []) {
      list.replaceChildren();
      events.forEach(add);
    },
    add: (event) => add(event).focus(),
  };
}

function tool(symbol, name, onClick) {
  return button(symbol, onClick, { class: "quiet icon", "aria-label": name, title: name });
}
