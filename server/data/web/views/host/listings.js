// The examiner's tools answer in text alone. These read their rows.

const COLUMNS = {
  timeline: { Time: "\\d{4}\\S+", MCB: "[m.][c.][b.]", Mode: "\\S+", Owner: "\\S+", Bytes: "\\d+" },
  verify_packages: { State: "\\S+", Kind: "config|file", Package: "\\S+", Changed: "\\S+" },
  count: { Lines: "\\d+" },
};

/** Each row has its `path`, and a value under each of `titles`. `remark` is the first line. */
export function readListing(kind, output) {
  const titles = Object.keys(COLUMNS[kind]);
  const row = new RegExp(`^${titles.map((title) => `(?<${title}>${COLUMNS[kind][title]})`).join(" ")} (?<path>/.*)$`);
  const lines = output.split("\n");
  return { titles, rows: lines.flatMap((line) => line.match(row)?.groups ?? []), remark: lines[0] };
}

/** The hits of a grep with the lines around them, which GNU grep marks with `-` in place of `:`. */
export function withContext(hits, output) {
  let path = hits[0]?.path;
  return output.split("\n").flatMap((line) => {
    if (line.startsWith("/")) path = line;
    const [, number, text] = line.match(/^(\d+)[:-](.*)$/s) ?? [];
    if (!number) return [];
    const own = hits.filter((hit) => hit.path === path);
    const nearest = own.find((hit) => hit.number >= number) ?? own.at(-1);
    return nearest.number === Number(number) ? nearest : { path, number: Number(number), text, offset: nearest.offset, isContext: true };
  });
}
