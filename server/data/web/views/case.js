// What the opening says of this very scenario, such as its lead.

import { fill, h } from "../widgets/dom.js";
import { visible } from "../widgets/format.js";

export function caseNotes() {
  const element = h("section", { class: "case stack", "aria-label": "Case" });
  return {
    element,
    /** The first line sets the scene, and the others say what to do. `alert` is the one that they speak of. */
    show([scene, ...leads], alert) {
      const setting = h("details", { class: "hint", open: !leads.length }, h("summary", {}, "The setting"), visible(scene));
      fill(element, h("h2", {}, "Case"), leads.map((line) => h("p", {}, visible(line))), alert && h("code", { class: "clamp" }, visible(`${alert.rule} on ${alert.host}`)), setting);
    },
  };
}
