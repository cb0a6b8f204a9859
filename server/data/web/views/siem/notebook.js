// A hunt's notebook. What is in it is the report.

import { button, codeInput, draftOf, field, fill, form, h, section } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";
import { listInput } from "../../widgets/list-input.js";
import { accountIn, eventIn, eventSummary, hostIn } from "./values.js";

const TECHNIQUE = /T\d{4}/i;

export function notebook(desk, sql) {
  const list = h("ol", { class: "items", "aria-label": "Findings" });
  const number = codeInput({ type: "number", min: 0, required: true, placeholder: "event_id", "aria-label": "Event ID" });
  const hosts = listInput("Machines it controlled", { placeholder: "WS-0042", onChange: sql.refresh });
  const accounts = listInput("Accounts it acted as", { placeholder: "name", onChange: sql.refresh });
  const notes = h("textarea", { rows: 2, placeholder: "For yourself. They are not sent." });
  let techniques = new Map(); // by event
  let entry = null;

  function show() {
    const ids = [...new Set([...techniques.keys(), entry ?? []].flat())].sort((one, other) => one - other);
    fill(list, ids.length ? ids.map(item) : h("li", { class: "hint none" }, "None yet. Pick a row and cite it. An empty report says that there is no intruder."));
    sql.refresh();
  }

  function item(id) {
    const oninput = ({ target }) => techniques.set(id, target.value);
    const technique = codeInput({ value: techniques.get(id), placeholder: "T1021.001", "aria-label": `Technique of ${id}`, "data-key": `technique ${id}`, oninput });
    const isEntry = button("Entry", () => setEntry(entry === id ? null : id), { class: "small", title: "The intruder’s first step", "aria-label": `${id} is the entry`, "aria-pressed": String(entry === id) });
    const remove = button("×", () => forget(id), { class: "quiet editor", "aria-label": `Remove ${id}` });
    return h("li", {}, h("div", { class: "row" }, h("b", { class: "grow" }, id), technique, isEntry, remove), eventSummary(sql.event(id)));
  }

  function cite(id) {
    if (!techniques.has(id)) techniques.set(id, "");
    show();
    list.querySelector(`[data-key="technique ${id}"]`).focus();
  }

  function forget(id) {
    techniques.delete(id);
    setEntry(entry === id ? null : entry);
  }

  function setEntry(id) {
    entry = id;
    show();
  }

  function citeTyped() {
    cite(number.valueAsNumber);
    number.value = "";
  }

  const report = {
    read: () => ({
      findings: [...techniques].map(([event_id, technique]) => ({ event_id, ...(technique.trim() && { technique: technique.trim() }) })),
      hosts: hosts.read(),
      accounts: accounts.read(),
      ...(entry !== null && { entry_event_id: entry }),
    }),
    write(given) {
      techniques = new Map((given.findings ?? []).map(({ event_id, technique }) => [Number(event_id), technique ?? ""]));
      hosts.write(given.hosts);
      accounts.write(given.accounts);
      setEntry(given.entry_event_id ? Number(given.entry_event_id) : null);
    },
  };

  const offer = (noun, name, names) => name && button(`Add ${noun}`, () => names.add(name), { class: "small", title: visible(name), disabled: names.has(name) });

  return {
    ...report,
    element: section("Notebook", list, form({ class: "row editor" }, citeTyped, number, h("button", {}, "Cite")), hosts.element, accounts.element, h("div", { class: "editor" }, field("Notes", notes))),
    draft: draftOf({ report, number, notes }),
    isCited: ({ event_id }) => techniques.has(event_id),
    offers: (cell) => [
      eventIn(cell) !== null && button("Cite event", () => cite(eventIn(cell)), { class: "small", disabled: techniques.has(eventIn(cell)) }),
      offer("machine", hostIn(cell), hosts),
      offer("account", accountIn(cell), accounts),
    ],
    doubts() {
      const unnamed = [...techniques].filter(([, technique]) => !TECHNIQUE.test(technique)).map(([id]) => id);
      const texts = [
        number.value && `Event ${number.value} is typed in, but not cited.`,
        unnamed.length > 0 && `These findings have no ATT&CK id: ${unnamed.join(", ")}.`,
        techniques.size > 0 && entry === null && "No finding is marked as the entry.",
      ];
      return texts.filter(Boolean).map((text) => ({ text }));
    },
    update: show,
  };
}
