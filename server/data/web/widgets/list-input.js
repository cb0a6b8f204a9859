// A list of short values. What is still in its box counts too, so nothing typed is left out.

import { button, codeInput, fill, form, h } from "./dom.js";
import { visible } from "./format.js";

/** `noteOn(value)` is shown beside each. `numeric` admits only whole numbers. */
export function listInput(title, { placeholder, numeric, noteOn, onChange }) {
  const suggestions = h("datalist", { id: `suggestions-${title.replace(/\W/g, "-")}` });
  const input = codeInput({ "aria-label": title, placeholder, inputmode: numeric && "numeric", oninput: typed });
  const list = h("ul", { class: "tokens", "aria-label": title });
  let values = [];

  const read = () => [...new Set([...values, ...input.value.split(numeric ? /[\s,]/ : ",").map((each) => each.trim())])].filter(Boolean);

  function typed() {
    if (numeric) input.value = input.value.replace(/[^\d\s,]/g, "");
    onChange?.();
  }

  function show(given) {
    values = [...new Set(given.map(String))];
    fill(list, values.map(token));
    onChange?.();
  }

  function write(given) {
    input.value = "";
    show(given ?? []);
  }

  function token(value) {
    const remove = button("×", () => show(values.filter((each) => each !== value)), { class: "quiet editor", "aria-label": `Remove ${value}` });
    return h("li", {}, h("code", {}, visible(value)), noteOn?.(value), remove);
  }

  const entry = form({ class: "row editor" }, () => write(read()), input, suggestions, h("button", { "aria-label": `Add to ${title}` }, "Add"));
  return {
    element: h("div", { class: "field list-input" }, h("span", {}, title), list, entry),
    read,
    write,
    has: (value) => read().includes(String(value)),
    add: (value) => show([...values, value]),
    /** `offers` maps values to what is said of them. */
    suggest(offers) {
      input.setAttribute("list", suggestions.id);
      fill(suggestions, Object.entries(offers).map(([value, text]) => h("option", { value }, text)));
    },
  };
}
