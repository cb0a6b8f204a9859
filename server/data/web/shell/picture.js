// The picture of the intrusion. The server draws it, as it does for the evaluation report.

import { h } from "../widgets/dom.js";
import { visible } from "../widgets/format.js";

const SVG = "http://www.w3.org/2000/svg";

/** `tree` is `[tag, attributes, ...children]`, and a child is another such, or text. */
export function picturePanel(tree) {
  const panel = h("div", { class: "panel", onclick: follow }, build(tree, document.documentElement.namespaceURI));

  /** A link within the page would change its address, which names the scenario. */
  function follow(event) {
    const link = event.target.closest("a");
    if (!link) return;
    event.preventDefault();
    const entry = panel.querySelector(link.getAttribute("href")).parentNode;
    for (const each of panel.querySelectorAll("a")) each.ariaCurrent = each === link ? "true" : null;
    for (const each of panel.querySelectorAll(".steps > details")) each.open = each === entry;
    entry.parentNode.scrollTop = entry.offsetTop;
  }

  return panel;
}

function build([tag, attributes, ...children], outer) {
  const element = document.createElementNS(tag === "svg" ? SVG : outer, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.map((child) => (typeof child === "string" ? child.split("\n").map(visible).join("\n") : build(child, element.namespaceURI))));
  return element;
}
