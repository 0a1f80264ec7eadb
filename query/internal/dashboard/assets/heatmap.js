// Reads over time: a row for each dataset, and a cell for each step.

import { along, h } from "./dom.js";
import { edgesOf, groupsOf } from "./series.js";
import { label } from "./table.js";
import { timeTicks } from "./ticks.js";
import { duration, stamp, stretch } from "./time.js";
import { amount, bytes, total } from "./units.js";
import { drill } from "./url.js";

// Datasets differ by orders of magnitude, so the colours span this many.
const DECADES = 3;

/** @param {any} answer sums by `tag`, with steps @param {string} tag @param {{from: string, to: string}} range */
export function heatMap(answer, tag, range) {
  const edges = edgesOf(answer), most = Math.max(1, ...answer.rows.map((row) => Number(row.value)));
  const columns = edges.slice(1).map((end, i) => ({
    name: stretch(edges[i], end), range: { from: stamp(edges[i]), to: stamp(end) }, open: end > Date.parse(answer.filling_from),
  }));
  const heat = (value) => ({ "--heat": along(Math.max(0, 1 + Math.log10(Number(value) / most) / DECADES)) });
  const cell = (value, row, column) => h(`a${row?.value > 0 ? ".lit" : ""}${column.open ? ".open" : ""}`, {
    tabindex: -1,
    href: row && drill(tag, value, column.range),
    style: row?.value > 0 && heat(row.value),
    title: `${column.name}: ${bytes(row?.value ?? 0)}${column.open ? ", still filling" : ""}`,
  });
  const ticks = timeTicks(edges, false).map((tick) => h("span.tick", { style: { left: along((tick.time - edges[0]) / answer.step_ms / columns.length) } }, tick.label));
  return [
    h("div.heat", {},
      groupsOf(answer.rows, edges).map(({ tags, steps }) => h("div.row", { "data-key": tags[tag] ?? "" },
        label(tags[tag], drill(tag, tags[tag], range)),
        h("div.cells", { "aria-hidden": true }, steps.map((row, i) => cell(tags[tag], row, columns[i]))),
        amount(total(steps.map((row) => row?.value ?? 0)), bytes))),
      h("div.axis", { "aria-hidden": true }, ticks)),
    h("div.legend.faint", {},
      h("span.last", {}, `${stretch(edges[0], edges.at(-1))}, in steps of ${duration(answer.step_ms)}`),
      [3, 2, 1, 0].map((d) => h("span", {}, h("i.swatch.lit", { style: heat(most / 10 ** d) }), bytes(Math.round(most / 10 ** d)))),
      columns.at(-1).open && h("span", {}, h("i.swatch.hatched"), "still filling")),
  ];
}
