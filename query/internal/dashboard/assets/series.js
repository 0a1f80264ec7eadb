// Turns an answer with steps into a chart.

import { askAbout } from "./catalog.js";
import { timeChart } from "./chart.js";
import { missingDays, some } from "./panel.js";
import { DAY, offset, stamp, stepFor, stretch } from "./time.js";
import { share, total } from "./units.js";
import { here } from "./url.js";

/**
 * @typedef {import("./url.js").Tags} Tags
 * @typedef {(tags: Tags) => {label: string, href?: string, color?: string}} Naming
 */

/** As many as there are colours. */
export const MOST_SERIES = 7;

/** @param {{from: string, to: string, step_ms: number, rows: {time: string}[], others?: {time: string}[]}} answer @returns {number[]} */
export function edgesOf({ from, to, step_ms: step, rows, others = [] }) {
  const start = Date.parse(from), end = Date.parse(to), edges = [];
  // Steps of days follow the calendar, and so shift by an hour when the clocks change.
  const stated = new Map([...rows, ...others].map((row) => Date.parse(row.time)).map((time) => [Math.round((time - start) / step), time]));
  for (let time = start; (time = stated.get(edges.length) ?? time) < end; time += step) edges.push(time);
  // What a day of 25 hours leaves over is no step of its own.
  const last = edges.length - 1;
  if (last > 0 && step % DAY === 0 && !stated.has(last) && end - edges[last] <= offset(start) - offset(end)) edges.pop();
  return [...edges, end];
}

/**
 * @template {{tags: Tags, time: string}} Row
 * @param {Row[]} rows @param {number[]} edges
 * @returns {{tags: Tags, steps: (Row | undefined)[]}[]} in the answer's order
 */
export function groupsOf(rows, edges) {
  return [...Map.groupBy(rows, (row) => JSON.stringify(row.tags)).values()].map((group) => {
    const at = new Map(group.map((row) => [Date.parse(row.time), row]));
    return { tags: group[0].tags, steps: edges.slice(0, -1).map((edge) => at.get(edge)) };
  });
}

/** Each chart's labels, by colour. @type {Map<string, string[]>} */
const slots = new Map();

/**
 * Gives each series a colour, which it keeps when its rank changes.
 * @template {{label: string, color?: string}} S @param {string} chart @param {S[]} series @returns {S[]}
 */
export function colored(chart, series) {
  const labels = series.map((s) => s.label), before = slots.get(chart) ?? [];
  const newcomers = labels.filter((label) => !before.includes(label));
  const after = Array.from({ length: MOST_SERIES }, (_, i) => (labels.includes(before[i]) ? before[i] : newcomers.shift()));
  slots.set(chart, after);
  return series.map((s) => ({ ...s, color: s.color ?? `var(--series-${after.indexOf(s.label)})` }));
}

/**
 * @param {any} answer @param {string} key names the chart @param {Naming} naming
 * @param {(row: any) => number | null} value of a step, which may have no row
 * @param {Partial<import("./chart.js").Chart>} look its unit and shape, at least
 */
export function stepChart(answer, key, naming, value, look) {
  some(answer.rows);
  const edges = edgesOf(answer);
  // Today's bar is as wide as the others.
  if (look.shape === "bars") edges.push(Math.max(edges.pop(), edges.at(-1) + answer.step_ms));
  const series = colored(key, groupsOf(answer.rows, edges).map(({ tags, steps }) => ({ ...naming(tags), values: steps.map(value) })));
  if (answer.others) series.push({ label: "all others", color: "var(--rest)", values: groupsOf(answer.others, edges)[0].steps.map(value) });
  return timeChart({
    edges, series, when: stretch, gaps: answer.gaps, fillingFrom: Date.parse(answer.filling_from),
    zoom: (from, to) => here({ from: stamp(from), to: stamp(to) }), ...look,
  }, missingDays(answer));
}

/**
 * A counter's largest groups and, above them, all the others, so that the height is the true total.
 * @param {{name: string, by: string, from: string, to: string, where: string[]}} params
 * @param {Naming} naming @param {Partial<import("./chart.js").Chart>} look bars show the sums of days, and a stack rates
 */
export function counterChart(params, naming, look) {
  const daily = look.shape === "bars", step = daily ? "1d" : stepFor(params, 120);
  const answer = askAbout("sum", { ...params, step, top: MOST_SERIES }, async function withOthers(top, get) {
    if (total(top.rows.map((row) => row.value)) == top.total) return top;
    const all = await get("sum", { ...params, by: "", from: top.from, to: top.to, step });
    const shown = Map.groupBy(top.rows, (row) => row.time);
    const others = all.rows.map((row) => {
      const value = total([row.value, ...(shown.get(row.time) ?? []).map((r) => -r.value)]);
      return { ...row, value, per_second: row.per_second * share(value, row.value) };
    });
    return { ...top, others };
  });
  const value = (row) => Number((daily ? row?.value : row?.per_second) ?? 0);
  return stepChart(answer, `${params.name} ${params.by}`, naming, value, { shape: "stack", ...look });
}
