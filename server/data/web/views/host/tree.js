// The file tree, as far as it is known. Whatever has not been opened yet costs a step.

import { fill, h } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";

export function fileTree(files, { open, onChoose }) {
  const expanded = new Set([files.root]);
  const title = h("h2");
  const list = h("div", { class: "tree scroll", role: "tree", "aria-label": "Files", onkeydown: press });
  let current = files.root;
  let shown = [];

  function* descend(node, level) {
    yield { node, level };
    if (!expanded.has(node)) return;
    for (const child of [...node.children.values()].sort(inOrder)) yield* descend(child, level + 1);
  }

  function draw() {
    shown = [...descend(files.root, 1)];
    fill(list, shown.map(item));
  }

  function item({ node, level }) {
    const isDirectory = node.kind === "directory";
    return h(
      "button",
      {
        type: "button",
        role: "treeitem",
        class: `${node.kind} ${node.isListed || node.page ? "" : "step"}`,
        style: { paddingLeft: `${level * 12 - 6}px` },
        title: node.path,
        tabindex: node === current ? 0 : -1,
        "data-key": node.path,
        "aria-level": level,
        "aria-selected": String(node === current),
        "aria-expanded": isDirectory && String(expanded.has(node)),
        onclick: () => activate(node),
      },
      h("span", {}, visible(node.name)),
    );
  }

  function activate(node) {
    const collapses = node.isListed && expanded.delete(node);
    if (node.isListed && !collapses) expanded.add(node);
    current = node;
    draw();
    onChoose(node);
    if (!collapses) open(node.path);
  }

  function press(event) {
    const at = shown.findIndex(({ node }) => node === current);
    const move = {
      ArrowDown: () => shown[at + 1]?.node,
      ArrowUp: () => shown[at - 1]?.node,
      Home: () => files.root,
      End: () => shown.at(-1).node,
      ArrowLeft: () => (expanded.delete(current) ? current : current.parent),
      ArrowRight: () => void (current.children.size && expanded.add(current)),
    }[event.key];
    if (!move) return;
    event.preventDefault();
    current = move() ?? current;
    draw();
    list.querySelector("[aria-selected=true]").focus();
  }

  return {
    element: h("nav", { class: "panel", "aria-label": "File tree" }, title, list),
    draw,
    name: (hostname) => fill(title, hostname),
    reveal(node) {
      current = node;
      for (let each = node.kind === "directory" ? node : node.parent; each; each = each.parent) expanded.add(each);
      draw();
      const top = list.querySelector("[aria-selected=true]").offsetTop;
      if (top < list.scrollTop || top > list.scrollTop + list.clientHeight - 40) list.scrollTop = top - list.clientHeight / 3;
    },
  };
}

function inOrder(one, other) {
  return (other.kind === "directory") - (one.kind === "directory") || one.name.localeCompare(other.name);
}
