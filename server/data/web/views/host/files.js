// What the looks so far have revealed of a host's files.

export class HostFiles {
  root = { path: "/", name: "/", kind: "directory", children: new Map() };

  /** The node at a path, made along with its ancestors if it is new. */
  at(path, kind = "file") {
    const names = namesIn(path);
    let node = this.root;
    names.forEach((name, depth) => {
      if (!node.children.has(name)) {
        const own = { path: `/${names.slice(0, depth + 1).join("/")}`, name, parent: node };
        node.children.set(name, { ...own, kind: depth < names.length - 1 ? "directory" : kind, children: new Map() });
      }
      node = node.children.get(name);
    });
    return node;
  }

  /** Note directory entries, and return their nodes. A listing does not erase the hash from a stat. */
  learn(entries) {
    return entries.map((entry) => {
      const known = Object.entries(entry).filter(([, value]) => value !== null);
      return Object.assign(this.at(entry.path), Object.fromEntries(known));
    });
  }
}

/** An agent may write a path loosely, and the server accepts that. */
function namesIn(path) {
  const names = [];
  for (const name of path.trim().split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return names;
}

/** The host's local time, from the server's ISO 8601. */
export const localTime = (time) => time?.slice(0, 19).replace("T", " ");
