// Round places for the labels of an axis.

import { DAY, MINUTE, clock, dayName, offset } from "./time.js";

/**
 * @param {number} most @param {number} least zero or less
 * @param {number} [base] 1024 for values that are shown in KiB, MiB and so on
 * @param {number} [finest] the least distance between two
 * @returns {number[]} ascending, and enclosing both
 */
export function valueTicks(most, least, base = 1000, finest = 0) {
  if (most === least) return [0, 1];
  const rough = Math.max(finest, (most - least) / 5);
  const scale = rough < 1 ? 1 : base ** Math.floor(Math.log(rough) / Math.log(base));
  const decade = 10 ** Math.floor(Math.log10(rough / scale));
  const multiple = decade * [1, 2, 5, 10].find((m) => m * decade >= rough / scale);
  const step = scale * (multiple >= 500 ? base * (multiple / 1000) : multiple);
  const first = Math.floor(least / step);
  return Array.from({ length: Math.ceil(most / step) - first + 1 }, (_, i) => (first + i) * step);
}

const LABELS = 8;

/** @param {number[]} edges @param {boolean} days whether each step is whole days, to be named at its middle */
export function timeTicks(edges, days) {
  if (days) {
    const every = Math.ceil((edges.length - 1) / LABELS);
    return edges.slice(0, -1).map((edge, i) => ({ time: (edge + edges[i + 1]) / 2, label: dayName(edge + DAY / 2) })).filter((_, i) => i % every === 0);
  }
  const from = edges[0], to = edges.at(-1), least = (to - from) / LABELS;
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((m) => m * MINUTE).find((s) => s >= least) ?? DAY * Math.ceil(least / DAY);
  const ticks = [];
  for (let wall = Math.ceil((from + offset(from)) / step) * step; wall <= to + offset(to); wall += step) {
    const time = wall - offset(wall - offset(from));
    ticks.push({ time, label: wall % DAY === 0 ? dayName(time) : clock(time) });
  }
  return ticks;
}
