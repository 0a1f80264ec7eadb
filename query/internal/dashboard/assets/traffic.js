// The panels about fs.bytes that several pages share.

import { ask, watch } from "./answers.js";
import { askAbout, hasTag, hasZones } from "./catalog.js";
import { choices, filterChoices } from "./controls.js";
import { h } from "./dom.js";
import { panel, some, tile } from "./panel.js";
import { counterChart, edgesOf, groupsOf } from "./series.js";
import { bar, label, pair, table } from "./table.js";
import { MINUTE, duration, moment, now, stamp, stepFor } from "./time.js";
import { amount, byteRate, bytes, percent, share, total } from "./units.js";
import { drill, here, narrowed, param, picked, tagOf } from "./url.js";

/** @typedef {{from: string, to: string, where: string[], match?: string}} Scope */

export const NO_ZONES = "No zones are known. With zones in the configuration, bytes from then on say where they came from and went.";

/** @param {Scope} scope @param {string} by @returns {any} */
const sum = (scope, by) => askAbout("sum", { name: "fs.bytes", ...scope, by });

/** Which traffic a page is about. */
export function trafficChoices() {
  return [
    hasZones() && filterChoices("Zones", "cross_zone", [["", "All traffic"], ["true", "Across zones"]]),
    hasTag("op") && filterChoices("Direction", "op", [["", "Both"], ["read", "Reads"], ["write", "Writes"]]),
  ];
}

/** @param {Scope} scope */
export function trafficTiles(scope) {
  const ops = hasTag("op") ? [["Read", "read"], ["Written", "write"]] : [["Moved"]];
  const span = 60 / (ops.length + 2 + Number(hasZones()));
  return [
    tile("Latest rate", span, () => latestRate(scope)),
    tile("Peak rate", span, () => peakRate(scope)),
    ops.map(([title, op]) => tile(title, span, () => {
      const row = sum(scope, op && "op").rows.find((r) => r.tags.op === op);
      return [amount(row?.value ?? 0, bytes), `${byteRate(row?.per_second ?? 0)} on average`];
    })),
    hasZones() && tile("Across zones", span, () => {
      const answer = sum(scope, "cross_zone"), of = (...values) => total(answer.rows.filter((r) => values.includes(r.tags.cross_zone)).map((r) => r.value));
      const unknown = share(of("unknown", undefined), answer.total);
      return [amount(of("true"), bytes), [`${percent(share(of("true"), answer.total))} of all`, unknown > 0 && ` · ${percent(unknown)} unknown`]];
    }),
  ];
}

/** @param {Scope} scope @returns {any} the total of each of the chart's steps */
const steps = (scope) => askAbout("sum", { name: "fs.bytes", ...scope, step: stepFor(scope, 120) });

/** The last step that has stopped filling, since one that has not would read too low. @param {Scope} scope */
function latestRate(scope) {
  // A long range's last whole step may be hours old.
  const from = `-${Math.max(15, Math.ceil((3 * ask("status").window_ms) / MINUTE))}m`;
  const answer = steps(scope.to ? scope : { ...scope, from }), edges = edgesOf(answer);
  const step = edges.findLastIndex((edge) => !(edge > Date.parse(answer.filling_from))) - 1;
  if (step < 0) return [amount(null, byteRate), "still filling"];
  return [amount(groupsOf(answer.rows, edges)[0]?.steps[step]?.per_second ?? 0, byteRate), stepName(edges[step], edges[step + 1] - edges[step])];
}

/** A step that is filling counts for its whole length, so that its first seconds make no false peak. @param {Scope} scope */
function peakRate(scope) {
  const { rows, step_ms, to } = steps(scope), end = Math.min(now(), Date.parse(to));
  // A whole step has its own rate, since a day may have 23 or 25 hours.
  const rate = (row) => (Date.parse(row.time) + step_ms <= end ? row.per_second : (Number(row.value) * 1000) / step_ms);
  const peak = rows.reduce((most, row) => (rate(row) > rate(most) ? row : most), rows[0]);
  if (!peak) return [amount(0, byteRate)];
  return [amount(rate(peak), byteRate), stepName(Date.parse(peak.time), step_ms)];
}

/** @param {number} start @param {number} length */
const stepName = (start, length) => `over ${duration(length)}, ${moment(start)}`;

/** An app often runs for a small part of the range, which thins its averages. @param {Scope} scope */
export function fitToTraffic(scope) {
  const { content: answer } = watch(() => steps(scope));
  if (!answer?.rows.length) return false;
  const from = Date.parse(answer.rows[0].time), to = Date.parse(answer.rows.at(-1).time) + answer.step_ms;
  const running = to >= Date.parse(answer.filling_from), spare = Date.parse(answer.to) - Date.parse(answer.from) - (to - from);
  return spare > 2 * answer.step_ms && h("a.action", { href: here({ from: stamp(from), to: !running && stamp(to) }) }, "zoom to its traffic");
}

const stackings = new Map([["app", "Apps"], ["link", "Zones"], ["dataset", "Datasets"], ["path", "Paths"], ["user", "Users"], ["op", "Direction"]]);

/** @param {Scope} scope @param {number} span @param {string[]} ways to split it, the usual one first @param {import("./dom.js").Child} [hint] */
export function throughput(scope, span, ways, hint) {
  const usable = ways.filter((way) => (way === "link" ? hasZones() : hasTag(way))), way = picked("stack", usable);
  const controls = usable.length > 1 && choices("Split by", "stack", way, usable.map((w) => [w, stackings.get(w)]));
  const naming = (tags) => {
    if (way === "link") return { label: pair(tags), href: narrowed({ src_zone: tags.src_zone, dst_zone: tags.dst_zone }) };
    return way ? { label: tags[way] ?? "(none)", href: drill(way, tags[way], scope) } : { label: "all" };
  };
  return panel({ title: "Throughput", span, hint, controls },
    () => counterChart({ name: "fs.bytes", ...scope, by: way === "link" ? "src_zone,dst_zone" : way }, naming, { unit: byteRate }));
}

/**
 * The largest values of a tag, and what the others add up to.
 * @param {string} title @param {Scope} scope @param {number} span
 * @param {string} tag or "link", for pairs of zones
 * @param {{op?: string, rows?: number, beside?: string[]}} [options] op keeps to one direction, and beside adds tags as columns
 */
export function topPanel(title, scope, span, tag, { op, rows: usual = 8, beside = [] } = {}) {
  const name = tag === "host" ? "fs.bytes_by_host" : "fs.bytes", expanded = param("more") === title;
  const text = (row) => (tag === "link" ? pair(row.tags) : row.tags[tag]);
  const href = ({ tags }) => {
    if (tag === "link") return narrowed({ src_zone: tags.src_zone, dst_zone: tags.dst_zone });
    return tag === "host" ? here({ page: "metric", name, by: "app", where: [...scope.where, `host=${tags.host ?? ""}`], from: scope.from, more: "" }) : drill(tag, tags[tag], scope);
  };
  return panel({ title, span }, () => {
    const ops = scope.where.filter((f) => tagOf(f) === "op");
    // Two filters on one tag would be alternatives.
    if (op && ops.length) some(ops.filter((f) => f === `op=${op}`), "Left out by the filter.");
    const where = op ? [...scope.where.filter((f) => !ops.includes(f)), `op=${op}`] : scope.where;
    const answer = askAbout("sum", { name, ...scope, where, by: tag === "link" ? "src_zone,dst_zone" : [tag, ...beside].join(), top: expanded ? 100 : usual });
    const rows = some(answer.rows), rest = total([answer.total, ...rows.map((row) => -row.value)]);
    const others = { rest: true, tags: {}, value: rest, per_second: rows[0].per_second * share(rest, rows[0].value) };
    const toggle = h("a.action", { href: here({ more: expanded ? "" : title }) }, expanded ? "show fewer" : "show more");
    return table([
      { title: tag === "link" ? "from → to" : tag, text: true, cell: (r) => (r.rest ? h("span.faint", {}, "all others · ", toggle) : bar(share(r.value, rows[0].value), label(text(r), href(r)))) },
      ...beside.map((other) => ({ title: other, text: true, minor: true, cell: (r) => !r.rest && label(r.tags[other], narrowed({ [other]: r.tags[other] })) })),
      { title: "bytes", cell: (r) => amount(r.value, bytes) },
      { title: "rate", cell: (r) => h("span.faint", {}, byteRate(r.per_second)) },
      { title: "share", minor: true, cell: (r) => h("span.faint", {}, percent(share(r.value, answer.total))) },
    ], rows, { key: (r) => (r.rest ? undefined : text(r) ?? ""), foot: rest != 0 || expanded ? [others] : [] });
  });
}
