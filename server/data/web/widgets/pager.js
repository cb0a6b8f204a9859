// Says which part of a long answer is on show. Each other part costs a step.

import { fill, h, stepButton } from "./dom.js";
import { count } from "./format.js";

export function pager(act) {
  const element = h("span", { class: "row pager" });
  let listing;
  let starts;

  return {
    element,
    /**
     * `action` gave this page. Pages differ in length, so Previous goes to where one was seen to start,
     * or else back by `size`. Where `total` is unknown, `hasMore` says whether another page follows.
     */
    show(action, { shown, size, total, hasMore }) {
      const { offset: given, ...query } = action;
      const offset = given ?? 0;
      const end = offset + shown;
      if (listing !== JSON.stringify(query)) [listing, starts] = [JSON.stringify(query), new Map()];
      if (shown) starts.set(end, offset);
      const turn = (text, to) => stepButton(text, () => act({ ...query, offset: to }));
      const range = shown ? `${count(offset + 1)}–${count(end)}` : "0";
      fill(
        element,
        h("span", { class: "hint" }, total === undefined ? range : `${range} of ${count(total)}`),
        offset > 0 && turn("Previous", starts.get(offset) ?? Math.max(0, offset - size)),
        (hasMore ?? end < total) && turn("Next", end),
      );
    },
    clear: () => fill(element),
  };
}
