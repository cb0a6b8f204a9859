// Reads the schema off the text that a model is given, so that a visitor is told no more and no less.

const TABLE = /^(?<name>\S+) \((?:(?<about>.*); )?(?<rows>[\d,]+) rows\)(?:: (?<columns>.*))?$/;
const HEADING = /^(?<kind>Event|Context|Other) tables\./;
const RECORD = /^event_id: \d+; /;
const STAMP = ["event_id", "time", "host"];

/** Returns the `tables`, the `lead` as a result if there is one, and the other lines as `notes`. */
export function readOpening(output) {
  const found = { tables: [], notes: [], lead: null };
  let kind = null;
  for (const line of output.split("\n")) {
    const table = line.match(TABLE)?.groups;
    if (found.lead) found.lead.rows[0].push(`${found.lead.rows[0].pop()}\n${line}`);
    else if (HEADING.test(line)) kind = line.match(HEADING).groups.kind;
    else if (RECORD.test(line)) found.lead = asResult(line);
    else if (line.includes("\t") || line.endsWith("Tables:")) continue; // a listing comes as data too
    else if (table) found.tables.push({ ...table, kind, columns: [...(kind === "Event" ? STAMP : []), ...(table.columns?.split(" ") ?? [])] });
    else found.notes.push(line);
  }
  return found;
}

/** The lines that `describe` gives, as a result. */
export function readDescription(output) {
  const [heading, ...lines] = output.split("\n");
  const rows = lines.flatMap((line) => {
    const { column, meaning, example } = line.match(/^(?<column>\S+): (?<meaning>.*?)(?: Example: ['"](?<example>.*)['"])?$/)?.groups ?? {};
    return column ? [[column, meaning, example ?? null]] : [];
  });
  return { table: heading.split(":", 1)[0], result: resultOf(["column", "meaning", "example"], rows) };
}

export const resultOf = (columns, rows) => ({ columns, rows, total: rows.length, is_exact: true });

/** An attacker may have written an alert's detail, so nothing in it starts another column. */
function asResult(line) {
  const [head, ...detail] = line.split("; detail: ");
  const pairs = head.split(/; (?=\w+: )/).map((pair) => pair.split(/: (.*)/, 2));
  if (detail.length) pairs.push(["detail", detail.join("; detail: ")]);
  return resultOf(pairs.map(([name]) => name), [pairs.map(([name, value]) => (name === "event_id" ? Number(value) : value))]);
}
