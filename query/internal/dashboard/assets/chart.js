// A chart over time. The SVG is stretched to its box and the labels are HTML, so
// nothing needs measuring or redrawing when the window changes size.

import { cursor, swatch } from "./cursor.js";
import { along, h, svg } from "./dom.js";
import { label } from "./table.js";
import { timeTicks, valueTicks } from "./ticks.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {(number | null)[]} values one for each step; null is a hole, not a zero
 * @property {string} color
 * @property {string} [href]
 *
 * @typedef {object} Chart
 * @property {number[]} edges the start of each step, and the end of the last
 * @property {Series[]} series
 * @property {import("./units.js").Unit} unit
 * @property {import("./units.js").Unit} [axisUnit] a shorter form, for whole numbers
 * @property {"stack" | "lines" | "bars"} shape bars are stacked too, and stand for whole days
 * @property {(from: number, to: number) => string} when names a step
 * @property {number} [fillingFrom] steps that end after this may still grow
 * @property {{from?: string, to: string}[]} [gaps]
 * @property {(from: number, to: number) => string} [zoom] where choosing a stretch leads
 */

const SIZE = 1000;

/** @param {Chart} chart @param {import("./dom.js").Child} [remark] goes after the legend */
export function timeChart(chart, remark) {
  const { edges, series, unit, axisUnit, shape, gaps = [] } = chart;
  const tops = heights(series, shape !== "lines");
  const levels = valueTicks(Math.max(0, ...tops.flat()), Math.min(0, ...tops.flat()), unit.base, axisUnit ? 1 : 0);
  const x = (time) => Math.min(1, Math.max(0, (time - edges[0]) / (edges.at(-1) - edges[0])));
  const y = (value) => (levels.at(-1) - value) / (levels.at(-1) - levels[0]);
  const filling = edges.findIndex((_, i) => edges[i + 1] > chart.fillingFrom);
  const description = `Chart of ${series.map((s) => s.label).join(", ")}. Arrow keys read it${chart.zoom ? ", Shift extends and Enter zooms" : ""}.`;

  return h("div.chart", {},
    h("div.plot", { tabindex: 0, role: "application", "aria-label": description, ...cursor(chart, x, filling) },
      h("div", { "aria-hidden": true },
        levels.map((level) => h("div.level", { style: { top: along(y(level)) } }, h("span", {}, (axisUnit ?? unit)(level))))),
      h("div", { "aria-hidden": true },
        timeTicks(edges, shape === "bars").map((tick) => h("span.tick", { style: { left: along(x(tick.time)) } }, tick.label))),
      svg("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", "aria-hidden": true },
        series.map((s, i) => draw(shape, s.color, tops[i], tops[i - 1], (step) => SIZE * x(edges[step]), (v) => SIZE * y(v)))),
      filling >= 0 && h("div.filling", { style: { left: along(x(edges[filling])) } }),
      gaps.map((gap) => h("div.gap", { style: { left: along(x(gap.from ? Date.parse(gap.from) : 0)), right: along(1 - x(Date.parse(gap.to))) } })),
      h("output", { "data-keep": true })),
    h("div.legend", {},
      series.map((s) => h("span", { "data-key": s.label }, swatch(s), label(s.label, s.href))),
      h("span.faint.last", {}, remark,
        gaps.length > 0 && [h("i.swatch.lost"), "events lost"],
        filling >= 0 && [h("i.swatch.hatched"), "still filling"])));
}

/** @param {Series[]} series @param {boolean} stacked @returns {(number | null)[][]} */
function heights(series, stacked) {
  let below = [];
  return series.map((s) => (below = stacked ? s.values.map((v, i) => (v ?? 0) + (below[i] ?? 0)) : s.values));
}

/**
 * A sum holds for its whole step, so it is drawn level across it: one burst keeps its true height and width.
 * @param {Chart["shape"]} shape @param {string} color
 * @param {(number | null)[]} tops @param {(number | null)[] | undefined} bottoms
 * @param {(step: number) => number} x @param {(value: number) => number} y
 */
function draw(shape, color, tops, bottoms, x, y) {
  const floor = (i) => y(bottoms?.[i] ?? 0), within = (i, part) => x(i) + part * (x(i + 1) - x(i));
  if (shape === "lines") {
    // A point with no neighbour is a line of no length, which its round cap makes a dot.
    const d = tops.map((v, i) => (v == null ? "" : `${tops[i - 1] == null ? "M" : "L"}${within(i, 0.5)} ${y(v)}h0`)).join("");
    return svg("path.line", { d, style: { stroke: color } });
  }
  const d = shape === "bars"
    ? tops.map((v, i) => `M${within(i, 0.12)} ${floor(i)}V${y(v)}H${within(i, 0.88)}V${floor(i)}Z`).join("")
    : `M0 ${floor(0)}${tops.map((v, i) => `V${y(v)}H${x(i + 1)}`).join("")}${tops.map((_, i) => `V${floor(i)}H${x(i)}`).reverse().join("")}Z`;
  return svg("path.area", { d, style: { fill: color } });
}
