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

  /** Note lines of a file, each `{path, number, text}`. */
  learnLines(lines) {
    for (const { path, number, text } of lines) (this.at(path).lines ??= new Map()).set(number, text);
    return lines;
  }

  /** The lines that lead up to one, as far back as all of them have been seen. */
  above({ path, number }) {
    const { lines } = this.at(path);
    const found = [];
    for (let at = number - 1; lines?.has(at); at -= 1) found.push(lines.get(at));
    return found.reverse();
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

/** A line's `offset` is where to read from to see it again. */
export function linesOf({ path, text, first_line, offset }) {
  return text.replace(/\n$/, "").split("\n").map((line, at) => ({ path, number: first_line + at, text: line, offset }));
}

/** The host's local time, from the server's ISO 8601. */
export const localTime = (time) => time?.slice(0, 19).replace("T", " ");
