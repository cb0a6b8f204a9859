// Panes of which one shows at a time. Switching is free.

import { h } from "./dom.js";

const MOVES = { ArrowLeft: -1, ArrowRight: 1 };

export class Tabs {
  #tabs = new Map();
  #onSelect;

  /** `panes` maps titles to elements. `extra` goes at the end of the row of tabs. */
  constructor(label, panes, { extra, onSelect } = {}) {
    for (const [title, content] of Object.entries(panes)) {
      const tab = h("button", { type: "button", role: "tab", onclick: () => this.select(title) }, title);
      this.#tabs.set(title, { tab, pane: h("div", { role: "tabpanel", "aria-label": title }, content) });
    }
    const parts = [...this.#tabs.values()];
    const list = h("div", { role: "tablist", "aria-label": label, onkeydown: (event) => this.#press(event) }, parts.map(({ tab }) => tab));
    this.element = h("div", { class: "tabs" }, h("div", { class: "tab-bar" }, list, extra), parts.map(({ pane }) => pane));
    this.select(Object.keys(panes)[0]);
    this.#onSelect = onSelect;
  }

  select(title) {
    const losesFocus = title !== this.selected && this.#tabs.get(this.selected)?.pane.contains(document.activeElement);
    this.selected = title;
    for (const [name, { tab, pane }] of this.#tabs) {
      tab.ariaSelected = name === title;
      tab.tabIndex = name === title ? 0 : -1;
      pane.hidden = name !== title;
    }
    if (losesFocus) this.#tabs.get(title).tab.focus();
    this.#onSelect?.(title);
  }

  #press({ key }) {
    if (!(key in MOVES)) return;
    const titles = [...this.#tabs.keys()];
    this.select(titles.at((titles.indexOf(this.selected) + MOVES[key]) % titles.length));
    this.#tabs.get(this.selected).tab.focus();
  }
}
