// The phases of the attack, in the order in which the visitor puts them.

import { button, codeInput, h } from "../../widgets/dom.js";

// ISO 8601, syslog, a web server's access log, and a shell history's seconds since the epoch.
const TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?|[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d|\d\d\/[A-Z][a-z]{2}\/\d{4}(:\d\d){3} [+-]\d{4}|(?<=^#|audit\()\d{10}/;

export function timelineEditor() {
  const list = h("ol", { class: "items timeline", "aria-label": "Timeline" });
  const addButton = button("Add phase", () => add({}).focus());
  const readers = new WeakMap();
  let phases = [];

  const read = () => [...list.children].map((item) => readers.get(item)());

  /** Returns the new event's first control. With no phase given, it is the first one not yet used. */
  function add({ phase: given, timestamp, detail }) {
    const used = read().map((event) => event.phase);
    const phase = h("select", { "aria-label": "Phase" }, phases.map((name) => h("option", {}, name)));
    phase.value = given?.trim().toLowerCase() ?? phases.find((name) => !used.includes(name)) ?? phases.at(-1);
    const time = codeInput({ "aria-label": "Time", placeholder: "time, as the log writes it", value: timestamp });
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
    offer: (names) => (phases = names),
    read,
    write(events = []) {
      list.replaceChildren();
      events.forEach(add);
    },
    addLine: (line) => add({ timestamp: line.match(TIME)?.[0], detail: line }).focus(),
  };
}

function tool(symbol, name, onClick) {
  return button(symbol, onClick, { class: "quiet icon", "aria-label": name, title: name });
}
