// A triage's queue. Each alert is open, closed, or escalated with its proof.

import { button, codeInput, field, fill, h, section, stepButton } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";
import { resultOf } from "../sql/opening.js";
import { bareAccount } from "../sql/pivots.js";
import { everywhere, nearby, secondsOf } from "../sql/queries.js";
import { eventIn } from "./values.js";

const TONES = { high: "bad", critical: "bad", medium: "warn" };

export function alertQueue(desk, sql) {
  const tally = h("p", { class: "hint", role: "status" });
  const list = h("div", { class: "queue" });
  let cards = [];

  const withState = (state) => cards.filter((each) => each.state === state);
  const inHand = () => cards.find(({ element }) => element.open);

  function changed() {
    tally.textContent = `${withState("escalated").length} escalated, ${withState("closed").length} closed, ${withState("open").length} open`;
    sql.refresh();
  }

  function card({ alert_id, time, host, rule, severity, account, detail }) {
    const proof = codeInput({ type: "number", min: 0, placeholder: "event_id", oninput: () => set(proof.value ? "escalated" : own.state) });
    const badge = h("span");
    const choice = (text, state) => ({ state, control: button(text, () => set(own.state === state ? "open" : state), { class: "small grow" }) });
    const choices = [choice("Escalate", "escalated"), choice("Close", "closed")];
    const look = (text, query) => stepButton(text, () => sql.run(query()), { class: "quiet" });
    const element = h(
      "details",
      { name: "queue", "aria-label": `Alert ${alert_id}`, ontoggle: sql.refresh },
      h(
        "summary",
        {},
        h("div", { class: "row" }, h("span", { class: `chip ${TONES[severity] ?? ""}`, title: `Severity: ${severity}` }, alert_id), h("span", { class: "grow clip" }, visible(rule)), badge),
        h("p", { class: "hint clip" }, visible([time.slice(5, 16), host, account].filter(Boolean).join(" · "))),
      ),
      h(
        "div",
        { class: "stack" },
        h("code", {}, visible(detail ?? "")),
        h(
          "div",
          { class: "row editor" },
          look("Nearby events", () => nearby(sql.tables(), host, secondsOf(time))),
          account && look("The account", () => everywhere(sql.tables(), bareAccount(account))),
        ),
        h("div", { class: "row bottom" }, field("Proof", proof), choices.map(({ control }) => control)),
      ),
    );

    function set(state, event = proof.value) {
      own.state = element.className = state;
      if (proof.value !== event) proof.value = event;
      for (const each of choices) each.control.ariaPressed = each.state === state;
      fill(badge, { escalated: h("b", { class: event ? "bad" : "warn" }, event ? "escalated" : "no proof"), closed: "closed" }[state]);
      changed();
    }

    const own = { alert_id, element, proof, set, state: "open" };
    return own;
  }

  return {
    element: section("Queue", tally, list),
    read: () => ({ escalate: withState("escalated").flatMap(({ alert_id, proof }) => (proof.value ? { alert_id, event_id: proof.valueAsNumber } : [])) }),
    write({ escalate }) {
      for (const { alert_id, set } of cards) {
        const given = escalate?.find((each) => Number(each.alert_id) === alert_id);
        set(given ? "escalated" : "closed", String(given?.event_id ?? ""));
      }
    },
    draft: {
      read: () => cards.map(({ state, proof }) => [state, proof.value]),
      write: (states) => states.forEach((state, at) => cards[at].set(...state)),
    },
    isCited: ({ event_id, alert_id }) => withState("escalated").some((each) => [each.alert_id, each.proof.valueAsNumber].includes(alert_id ?? event_id)),
    offers(cell) {
      const [event, held] = [eventIn(cell), inHand()];
      const alert = cards.find(({ alert_id }) => alert_id === (cell.record.alert_id ?? event));
      if (alert) return button(`Take up alert ${alert.alert_id}`, () => takeUp(alert), { class: "small", disabled: alert === held });
      return held && event !== null && button(`Proof of alert ${held.alert_id}`, () => held.set("escalated", String(event)), { class: "small" });
    },
    doubts: () => withState("escalated").flatMap(({ alert_id, proof }) => (proof.value ? [] : { text: `Alert ${alert_id} has no proof, so it is not escalated.` })),
    update({ queue }) {
      if (!queue.length) return;
      cards = queue.map(card);
      fill(list, cards.map(({ element }) => element));
      sql.add({ title: "The queue", result: resultOf(Object.keys(queue[0]), queue.map(Object.values)) });
      changed();
    },
  };
}

function takeUp({ element }) {
  element.open = true;
  element.scrollIntoView({ block: "nearest" });
}
