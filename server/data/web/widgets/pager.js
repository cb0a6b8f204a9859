// Says which part of a long answer is on show. Each other part costs a step.

import { h, stepButton } from "./dom.js";
import { count } from "./format.js";

/** `size` is how many rows a full page has, and `turnTo(offset)` asks for one. */
export function pager({ offset, shown, total, size }, turnTo) {
  const end = offset + shown;
  return [
    h("span", { class: "hint" }, shown ? `${count(offset + 1)}–${count(end)} of ${count(total)}` : `0 of ${count(total)}`),
    offset > 0 && stepButton("Previous", () => turnTo(Math.max(0, offset - size))),
    end < total && stepButton("Next", () => turnTo(end)),
  ];
}
