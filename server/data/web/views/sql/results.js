// A result as a table, in which any value can be picked.

import { ask } from "../../widgets/dialog.js";
import { button, fill, h } from "../../widgets/dom.js";
import { visible } from "../../widgets/format.js";
import { Grid } from "../../widgets/grid.js";

const SIDEWAYS = { ArrowLeft: -1, ArrowRight: 1 };

export const recordOf = (columns, row) => Object.fromEntries(columns.map((column, at) => [column, row[at]]));

/** `onPick(cell, records)` hears of the `{column, value, record}` in hand, if any, and of all selected rows. */
export function resultTable({ multiple, isCited, onPick }) {
  const element = h("div", { class: "results" });
  let grid;
  let columns;
  let places;
  let place;

  function pick(chosen = place) {
    const row = grid.current;
    place = chosen;
    element.querySelector(".picked")?.classList.remove("picked");
    if (row) grid.cellAt(row, places.indexOf(place)).classList.add("picked");
    const cell = row && { column: columns[place], value: row[place], record: recordOf(columns, row) };
    onPick(cell, grid.selection.map((each) => recordOf(columns, each)));
  }

  async function showWhole(row) {
    const chosen = await ask("The whole row", (answer) => [
      h("dl", { class: "record" }, places.map((at) => row[at] !== null && [h("dt", {}, visible(columns[at])), h("dd", {}, button(visible(row[at]), () => answer(at)))])),
      h("div", { class: "row" }, h("p", { class: "hint grow" }, "Click a value to pivot on it."), button("Close", () => answer(), { autofocus: true })),
    ]);
    pick(chosen);
  }

  element.addEventListener("click", ({ target }) => target.closest("[data-place]") && pick(Number(target.closest("[data-place]").dataset.place)));
  element.addEventListener("keydown", (event) => {
    if (!(event.key in SIDEWAYS)) return;
    event.preventDefault();
    pick(places[places.indexOf(place) + SIDEWAYS[event.key]]);
    element.querySelector(".picked")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });

  return {
    element,
    /** As in a model's text, a column that is null in every row is left out. */
    show(result, empty) {
      const filled = [...result.columns.keys()].filter((at) => result.rows.some((row) => row[at] !== null));
      columns = result.columns;
      places = filled.length ? filled : [...columns.keys()];
      [place] = places;
      grid = new Grid({
        label: "Results",
        empty,
        multiple: multiple?.(columns),
        mark: (row) => isCited(recordOf(columns, row)) && "flagged",
        columns: places.map((at) => ({
          title: visible(columns[at]),
          numeric: result.rows.some((row) => typeof row[at] === "number"),
          cell: (row) => h("span", { "data-place": at, title: row[at]?.length > 40 && visible(row[at]) }, visible(row[at] ?? "")),
        })),
        onSelect: () => pick(),
        onActivate: showWhole,
      });
      grid.show(result.rows);
      fill(element, grid.element);
    },
    refresh: () => grid?.refresh(),
  };
}
