// A payload as offsets, hex and text, and beside that as lines if it is text.

import { h } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";

const WIDTH = 16;

export function payloadView(hex, text) {
  const bytes = hex.match(/../g) ?? [];
  const rows = Array.from({ length: Math.ceil(bytes.length / WIDTH) }, (_, row) => line(row * WIDTH, bytes.slice(row * WIDTH, (row + 1) * WIDTH)));
  const isText = bytes.filter((byte) => !/^(0[9ad]|[2-7].)$/.test(byte)).length * 8 <= bytes.length;
  return h(
    "div",
    { class: "payload" },
    h("pre", { class: "hex", role: "region", "aria-label": "Bytes" }, rows),
    isText && h("pre", { role: "region", "aria-label": "Payload" }, text.split(/\r?\n/).map(visible).join("\n")),
  );
}

function line(offset, bytes) {
  const halves = [bytes.slice(0, WIDTH / 2), bytes.slice(WIDTH / 2)].map((half) => half.join(" "));
  const characters = bytes.map((byte) => parseInt(byte, 16)).map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : "."));
  return [
    h("span", { class: "dim" }, offset.toString(16).padStart(4, "0")),
    `  ${halves.join("  ").padEnd(WIDTH * 3)}  `,
    h("span", { class: "characters" }, characters.join("")),
    "\n",
  ];
}
