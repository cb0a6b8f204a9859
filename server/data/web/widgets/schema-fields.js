// Controls for a verb's arguments, from the JSON Schema of its declaration.

import { codeInput, draftOf, field, h } from "./dom.js";
import { label } from "./format.js";

const asText = { read: (text) => text, write: String };
const asJson = { read: JSON.parse, write: JSON.stringify };
const asLines = {
  read: (text) => text.split("\n").map((line) => line.trim()).filter(Boolean),
  write: (items) => [items].flat().join("\n"),
};

/** A blank control means "not given". `labels` renames arguments, `examples` shows values, and `omit` leaves some out. */
export function schemaFields({ properties, required = [] }, { labels = {}, examples = {}, omit = [] } = {}) {
  const parts = Object.entries(properties)
    .filter(([name]) => !omit.includes(name))
    .map(([name, schema]) => ({ name, schema, ...controlFor(schema) }));
  for (const { name, schema, control } of parts) {
    control.required = required.includes(name);
    control.title = schema.description ?? "";
    control.name = name;
    if (name in examples) control.placeholder = examples[name];
  }
  return {
    elements: parts.map(({ name, control }) => field(labels[name] ?? label(name), control)),
    draft: draftOf(Object.fromEntries(parts.map(({ name, control }) => [name, control]))),
    read: () => Object.fromEntries(parts.filter(({ control }) => control.value).map((part) => [part.name, valueOf(part)])),
    write(values) {
      for (const { name, control, write } of parts) {
        const value = values[name] ?? null;
        control.value = value === null ? "" : write(value);
      }
    },
  };
}

function controlFor(schema) {
  const { type, items, minimum, maximum } = schema.anyOf?.find((each) => each.type === "string") ?? schema;
  const placeholder = schema.default === undefined ? null : String(schema.default);
  const choices = schema.enum ?? (type === "boolean" && [true, false]);
  if (choices) {
    const options = choices.map((choice) => h("option", { value: JSON.stringify(choice) }, String(choice)));
    return { control: h("select", {}, h("option", { value: "" }, placeholder ? `${placeholder} (default)` : "—"), options), ...asJson };
  }
  if (type === "string") return { control: codeInput({ placeholder }), ...asText };
  if (type === "integer" || type === "number") {
    const limits = { min: minimum, max: maximum, step: type === "number" && "any" };
    return { control: codeInput({ type: "number", placeholder, ...limits }), read: Number, write: String };
  }
  if (items?.type === "string") return { control: codeInput({ placeholder: "One on each line" }, "textarea"), ...asLines };
  return { control: codeInput({ placeholder: "JSON" }, "textarea"), ...asJson };
}

/** What is not JSON is sent as typed, and the server says what it takes instead. */
function valueOf({ control, read }) {
  try {
    return read(control.value);
  } catch {
    return control.value;
  }
}
