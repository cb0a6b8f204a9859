// One plain message at the top of the page, with what the visitor can do about it.

import { button, byId, fill, h } from "../widgets/dom.js";

/** `choices` maps a button's label to what it does. */
export function notify(message, choices = { Dismiss: clearNotice }) {
  const buttons = Object.entries(choices).map(([label, choose]) => button(label, choose));
  fill(byId("notice"), h("p", {}, message), buttons);
}

export function clearNotice() {
  byId("notice").replaceChildren();
}
