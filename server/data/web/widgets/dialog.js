// Modal questions. Asking is free.

import { button, h } from "./dom.js";

/** `content(answer)` makes the body. Resolves to what `answer` is given, or to undefined on Escape. */
export function ask(title, content) {
  return new Promise((resolve) => {
    const answer = (value) => {
      dialog.close();
      dialog.remove();
      resolve(value);
    };
    const dialog = h("dialog", { "aria-label": title, onclose: () => answer() }, h("h2", {}, title), content(answer));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** `choices` maps buttons' labels to what they resolve to. The first is the safe one, and has the focus. */
export function choose(title, explanation, choices) {
  return ask(title, (answer) => [
    typeof explanation === "string" ? h("p", {}, explanation) : explanation,
    h(
      "div",
      { class: "row end wrap" },
      Object.entries(choices).map(([label, value], at) => button(label, () => answer(value), { class: !at && "primary", autofocus: !at })),
    ),
  ]);
}
