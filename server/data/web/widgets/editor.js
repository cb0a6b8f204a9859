// A box for code, with its syntax in colour. The colours are a copy of the text that lies under it.

import { codeInput, fill, h } from "./dom.js";

const SQL_WORDS = `select distinct from where and or not in is null like glob regexp between exists case when then else end as on using join
  left inner cross group by having order asc desc limit offset union all except intersect with recursive materialized values over partition collate`;
export const SQL = new RegExp(`(?<comment>--.*)|(?<string>'(?:[^']|'')*'?)|\\b(?<keyword>${SQL_WORDS.split(/\s+/).join("|")})\\b`, "gi");
export const YAML = /(?<comment>(?<=^|\s)#.*|^---$)|(?<string>'(?:[^'\n]|'')*'|"(?:[^"\\\n]|\\.)*")|(?<=^[ -]*)(?<keyword>\w[\w|.-]*)(?=:(\s|$))/gm;

export class Editor {
  #syntax;
  #input;
  #colours = h("pre", { "aria-hidden": "true" });

  /** Ctrl+Enter submits the form that it is in. `attributes` are the text box's. */
  constructor(syntax, attributes) {
    this.#syntax = syntax;
    this.#input = codeInput({ required: true, rows: 1, ...attributes, oninput: () => this.#paint(true), onkeydown: (event) => this.#press(event) }, "textarea");
    this.element = h("div", { class: "code-editor" }, h("div", {}, this.#colours, this.#input));
  }

  get value() {
    return this.#input.value;
  }

  set value(text) {
    if (text === this.value) return; // or the cursor would jump
    this.#input.value = text;
    this.element.scrollTop = 0;
    this.#paint(false);
  }

  /** Type at the cursor, so that Ctrl+Z takes it back. */
  insert(text) {
    this.#input.focus();
    document.execCommand("insertText", false, text);
  }

  #press(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    const line = this.value.slice(0, this.#input.selectionStart).split("\n").at(-1);
    if (!(event.ctrlKey || event.metaKey)) this.insert(`\n${line.match(/^ */)[0]}`);
    else if (!event.repeat) this.#input.form.requestSubmit();
  }

  #paint(isTyped) {
    const { value } = this;
    const parts = [];
    let end = 0;
    for (const match of value.matchAll(this.#syntax)) {
      const [kind] = Object.entries(match.groups).find(([, text]) => text !== undefined);
      parts.push(value.slice(end, match.index), h("span", { class: kind }, match[0]));
      end = match.index + match[0].length;
    }
    this.element.classList.toggle("typed", isTyped);
    fill(this.#colours, parts, `${value.slice(end)}\n`);
  }
}
