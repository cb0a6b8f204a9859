// A table whose rows are selected by mouse or keyboard. Selecting is free; activating may not be.

import { fill, h } from "./dom.js";
import { visible } from "./format.js";

const MOVES = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

export class Grid {
  #options;
  #body = h("tbody", {
    onclick: (event) => this.#click(event),
    ondblclick: (event) => this.#activate(event),
    onkeydown: (event) => this.#press(event),
  });
  #all = h("input", { type: "checkbox", "aria-label": "Select all rows", onchange: () => this.#selectAll(this.#all.checked) });
  #empty;
  #rows = [];
  #selected = new Set();
  #cursor = 0;
  #anchor = 0;

  /**
   * A column is `{title, text(row) or cell(row), numeric?, wide?}`. `key(row)` lets a selection
   * outlast `show`, `mark(row)` gives a row's class, and `multiple` adds check boxes.
   */
  constructor(options) {
    const { label, columns, multiple, empty } = (this.#options = { key: (row) => row, ...options });
    const titles = columns.map((column) => h("th", { scope: "col", class: classOf(column) }, column.title));
    this.#empty = h("p", { class: "empty" }, empty);
    this.element = h(
      "div",
      { class: `grid scroll ${options.class ?? ""}` },
      h(
        "table",
        { role: "grid", "aria-label": label, "aria-multiselectable": multiple && "true" },
        h("thead", {}, h("tr", {}, multiple && h("th", { class: "check" }, this.#all), titles)),
        this.#body,
      ),
      this.#empty,
    );
  }

  get selection() {
    return this.#rows.filter((row) => this.#selected.has(this.#options.key(row)));
  }

  /** The row that was last clicked or moved to, if it is selected. */
  get current() {
    const { selection } = this;
    return selection.includes(this.#rows[this.#cursor]) ? this.#rows[this.#cursor] : selection[0];
  }

  show(rows, empty = this.#options.empty) {
    const { key } = this.#options;
    const keys = rows.map(key);
    const cursor = this.#rows.length ? keys.indexOf(key(this.#rows[this.#cursor])) : -1;
    const hadFocus = this.#body.contains(document.activeElement);
    this.#rows = rows;
    this.#selected = new Set(keys.filter((each) => this.#selected.has(each)));
    this.#cursor = this.#anchor = Math.max(cursor, 0);
    this.#body.replaceChildren(...rows.map((row) => this.#draw(row)));
    this.#empty.hidden = rows.length > 0;
    fill(this.#empty, empty);
    if (cursor < 0) this.element.scrollTop = 0;
    this.#changed();
    if (hadFocus) this.#body.rows[this.#cursor]?.focus({ preventScroll: true });
  }

  /** Mark the rows again, and report the selection. */
  refresh() {
    this.#rows.forEach((row, at) => (this.#body.rows[at].className = this.#options.mark(row) || ""));
    this.#changed();
  }

  cellAt(row, column) {
    return this.#body.rows[this.#rows.indexOf(row)].cells[column + Boolean(this.#options.multiple)];
  }

  /** Select the first row that passes a test, and scroll to it. */
  reveal(test) {
    const at = this.#rows.findIndex(test);
    if (at < 0) return;
    this.#moveTo(at, {});
    this.keepInView();
  }

  /** Scroll to the current row if it is hidden, as it may be once a pane has opened below the table. */
  keepInView() {
    const row = this.#body.rows[this.#cursor];
    if (!row) return;
    const { scrollTop, clientHeight } = this.element;
    const isHidden = row.offsetTop < scrollTop || row.offsetTop + row.offsetHeight > scrollTop + clientHeight + 1;
    if (isHidden) this.element.scrollTop = row.offsetTop - clientHeight / 2;
  }

  #draw(row) {
    const { columns, multiple, mark } = this.#options;
    const cells = columns.map((column) => {
      if (column.cell) return h("td", { class: classOf(column) }, column.cell(row));
      const text = visible(column.text(row) ?? "");
      return h("td", { class: classOf(column), title: column.wide && text }, text);
    });
    const box = multiple && h("td", { class: "check" }, h("input", { type: "checkbox", tabindex: -1, "aria-label": "Select" }));
    return h("tr", { class: mark?.(row) }, box, cells);
  }

  #click(event) {
    const row = event.target.closest("tr");
    if (!row) return;
    const toggle = event.ctrlKey || event.metaKey || event.target.closest(".check");
    this.#moveTo(row.sectionRowIndex, { toggle, extend: event.shiftKey });
    row.focus({ preventScroll: true });
    this.keepInView();
  }

  #activate({ target }) {
    if (!target.closest(".check")) this.#options.onActivate?.(this.#rows[this.#cursor]);
  }

  #press(event) {
    const { key, shiftKey, ctrlKey, metaKey } = event;
    if (key in MOVES) {
      const at = Math.max(0, Math.min(this.#cursor + MOVES[key], this.#rows.length - 1));
      this.#moveTo(at, { extend: shiftKey, keep: ctrlKey || metaKey });
      this.#body.rows[at].focus();
    } else if (key === " ") this.#moveTo(this.#cursor, { toggle: true });
    else if (key === "Enter") this.#activate(event);
    else if (key === "a" && (ctrlKey || metaKey) && this.#options.multiple) this.#selectAll(true);
    else return;
    event.preventDefault();
  }

  #moveTo(at, { toggle, extend, keep }) {
    const { key, multiple } = this.#options;
    const own = key(this.#rows[at]);
    if (multiple && extend) {
      const range = this.#rows.slice(Math.min(at, this.#anchor), Math.max(at, this.#anchor) + 1);
      this.#selected = new Set(range.map(key));
    } else {
      if (!multiple || !(toggle || keep)) this.#selected = new Set([own]);
      else if (toggle && !this.#selected.delete(own)) this.#selected.add(own);
      this.#anchor = at;
    }
    this.#cursor = at;
    this.#changed();
  }

  #selectAll(on) {
    this.#selected = new Set(on ? this.#rows.map(this.#options.key) : []);
    this.#changed();
  }

  #changed() {
    const { key, multiple, onSelect } = this.#options;
    [...this.#body.rows].forEach((element, at) => {
      const isSelected = this.#selected.has(key(this.#rows[at]));
      element.ariaSelected = isSelected;
      element.tabIndex = at === this.#cursor ? 0 : -1;
      if (multiple) element.querySelector("input").checked = isSelected;
    });
    const { size } = this.#selected;
    this.#all.checked = size > 0 && size === this.#rows.length;
    this.#all.indeterminate = size > 0 && size < this.#rows.length;
    onSelect?.(this.selection);
  }
}

function classOf({ numeric, wide, class: own }) {
  return [numeric && "numeric", wide && "wide", own].filter(Boolean).join(" ") || null;
}
