// Asks for the server's token, and for one of a file's episodes.

import { nameOf } from "../address.js";
import { ask } from "../widgets/dialog.js";
import { button, field, form, h } from "../widgets/dom.js";
import { Grid } from "../widgets/grid.js";

const SHOWN_EPISODES = 500;

export async function askForToken(wasRefused) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const token = await ask("This server needs its token", (answer) =>
    form(
      { class: "stack" },
      () => answer(input.value.trim()),
      wasRefused && h("p", { class: "bad", role: "alert" }, "The server does not accept the token that it was given."),
      field("Token", input),
      h("p", { class: "hint" }, "It is the server’s BLUETEAM_TOKEN. The page keeps it only in memory."),
      h("button", { class: "primary" }, "Connect"),
    ),
  );
  return token ?? askForToken(wasRefused);
}

/** Resolves to undefined if the visitor backs out. */
export async function chooseRecording(recordings) {
  if (recordings.length === 1) return recordings[0];
  return ask(`Choose one of ${recordings.length} episodes`, (answer) => {
    const open = button("Open", () => answer(grid.selection[0]), { class: "primary" });
    const grid = new Grid({
      label: "Episodes",
      empty: "No episode matches.",
      columns: [
        { title: "Scenario", text: (each) => nameOf(each.scenario), wide: true },
        { title: "Agent", text: (each) => each.agent },
        { title: "Steps", text: (each) => each.actions.length, numeric: true },
        { title: "Score", text: (each) => each.score?.toFixed(3) ?? "error", numeric: true },
      ],
      onSelect: (selection) => (open.disabled = !selection.length),
      onActivate: answer,
    });
    const show = (text) => {
      const found = recordings.filter((each) => `${nameOf(each.scenario)} ${each.agent}`.includes(text));
      grid.show(found.slice(0, SHOWN_EPISODES));
    };
    show("");
    const search = h("input", { type: "search", oninput: () => show(search.value.trim()) });
    return [
      field(recordings.length > SHOWN_EPISODES ? `Narrow the list, which shows ${SHOWN_EPISODES}` : "Narrow the list", search),
      grid.element,
      h("div", { class: "row end" }, button("Cancel", () => answer()), open),
    ];
  });
}
