// A scenario is `{task, split, index}`. The index is a string of digits, or null for the bundled one.

export function scenarioIn(search) {
  const query = new URLSearchParams(search);
  const index = query.get("seed") || query.get("index") || null;
  return { task: query.get("task"), split: query.get("split") || "train", index };
}

export function addressOf({ task, split, index }) {
  const number = index?.replace(/^0+(?=\d)/, "");
  const place = index === null ? {} : split === "train" ? { seed: number } : { split, index: number };
  return `?${new URLSearchParams({ task, ...place })}`.replace("%2F", "/");
}

export function nameOf({ task, split, index }) {
  if (index === null) return task;
  return `${task} · ${split === "train" ? "seed" : split} ${index}`;
}
