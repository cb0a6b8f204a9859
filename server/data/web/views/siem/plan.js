// A plan of containment, and what it would cost the business.

import { button, fill, h, section } from "../../widgets/dom.js";
import { plural, visible } from "../../widgets/format.js";
import { listInput } from "../../widgets/list-input.js";
import { bareAccount } from "../sql/pivots.js";
import { accountIn, eventIn, hostIn } from "./values.js";

const OTHER_COST = 2; // of a revocation, and of a name that is on no list
// As the grader has them, so that two spellings of a name are one action.
const NORMAL = {
  rebuild: (name) => name.toLowerCase().split("\\").at(-1).replace(/\$$/, "").replace(/^([^.]*[^\d.][^.]*)\..*/, "$1"),
  reset: (name) => bareAccount(name).toLowerCase(),
  revoke: String,
};

export function containmentPlan(desk, sql) {
  const total = h("p", { class: "verdict", role: "status", "aria-label": "Cost" });
  const tariff = new Map();
  const keyOf = (verb, name) => `${verb} ${NORMAL[verb](name)}`;
  const isListed = (verb, name) => verb === "revoke" || tariff.has(keyOf(verb, name));
  const costOf = (key) => tariff.get(key) ?? OTHER_COST;
  const part = (verb, title, options) => {
    const noteOn = (name) => h("span", { class: `chip ${isListed(verb, name) ? "" : "warn"}` }, costOf(keyOf(verb, name)));
    return listInput(title, { ...options, noteOn, onChange: changed });
  };
  const parts = {
    rebuild: part("rebuild", "Rebuild", { placeholder: "a machine" }),
    reset: part("reset", "Reset", { placeholder: "an account" }),
    revoke: part("revoke", "Revoke", { placeholder: "the event_id that made it", numeric: true }),
  };
  const actions = () => Object.entries(parts).flatMap(([verb, names]) => names.read().map((name) => [verb, name]));

  function changed() {
    const keys = [...new Set(actions().map((action) => keyOf(...action)))];
    const cost = keys.reduce((sum, key) => sum + costOf(key), 0);
    const mayBeLess = parts.reset.read().length > 0 && h("span", { class: "hint" }, " Some resets may prove free.");
    fill(total, `${plural(keys.length, "action")}, at a cost of `, h("b", {}, cost), ".", mayBeLess);
    sql.refresh();
  }

  function offer(verb, text, name) {
    if (!name || !isListed(verb, String(name))) return null;
    const label = `${text} ${visible(name)} (${costOf(keyOf(verb, String(name)))})`;
    return button(label, () => parts[verb].add(name), { class: "small", disabled: parts[verb].has(name) });
  }

  return {
    element: section("Plan", total, Object.values(parts).map(({ element }) => element)),
    read: () => ({ rebuild: parts.rebuild.read(), reset: parts.reset.read(), revoke: parts.revoke.read().map(Number) }),
    write: (plan) => Object.entries(parts).forEach(([verb, names]) => names.write(plan[verb])),
    isCited: ({ event_id }) => parts.revoke.has(event_id),
    offers: (cell) => [offer("rebuild", "Rebuild", hostIn(cell)), offer("reset", "Reset", accountIn(cell)), offer("revoke", "Revoke", eventIn(cell))],
    doubts: () => actions().flatMap(([verb, name]) => (isListed(verb, name) ? [] : { text: `${visible(name)} is not on the ${verb === "reset" ? "staff" : "asset"} list.` })),
    update({ costs }) {
      for (const [verb, prices] of Object.entries(costs)) {
        for (const [name, cost] of Object.entries(prices)) tariff.set(keyOf(verb, name), cost);
        parts[verb]?.suggest(Object.fromEntries(Object.entries(prices).map(([name, cost]) => [name, `costs ${cost}`])));
      }
      changed();
    },
  };
}
