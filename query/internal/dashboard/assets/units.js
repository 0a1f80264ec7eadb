// Numbers as people read them, with the exact value kept beside.

import { h } from "./dom.js";

/** @typedef {number | bigint | string} Amount a string is a decimal */
/** @typedef {((n: Amount) => string) & {base?: number, noun?: string}} Unit */

const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 12 });
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 12 });

/** @param {Amount} n @returns {boolean} whether a float has lost its last digits */
const rounded = (n) => typeof n === "number" && Math.abs(n) > Number.MAX_SAFE_INTEGER;

/** @param {number} base @param {string[]} names @returns {Unit} */
function scaled(base, names) {
  return Object.assign((amount) => {
    let n = Number(amount), i = 0;
    for (; Math.abs(n) >= 999.5 && i < names.length - 1; i++) n /= base;
    return `${short.format(n)} ${names[i]}`;
  }, { base, noun: "bytes" });
}

export const bytes = scaled(1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
export const decimalBytes = scaled(1000, ["B", "kB", "MB", "GB", "TB", "PB", "EB"]);
/** @type {Unit} */
export const byteRate = Object.assign((n) => `${bytes(n)}/s`, { base: 1024, noun: "bytes a second" });
/** @type {Unit} */
export const whole = (n) => (rounded(n) ? `about ${compact.format(n)}` : grouped.format(n));
/** @type {Unit} */
export const count = (n) => compact.format(n);
/** @type {Unit} */
export const countRate = Object.assign((n) => `${count(n)}/s`, { noun: "a second" });

/** Neither 0% nor 100% unless it is so. @type {Unit} */
export function percent(f) {
  if (f > 0 && f < 0.001) return "<0.1%";
  return f > 0.999 && f < 1 ? ">99.9%" : `${short.format(Math.round(f * 1000) / 10)}%`;
}

/** @type {Unit} */
export const seconds = Object.assign((s) => {
  if (s === 0 || Math.abs(s) >= 0.9995) return `${short.format(s)} s`;
  return Math.abs(s) >= 0.0009995 ? `${short.format(s * 1e3)} ms` : `${short.format(s * 1e6)} µs`;
}, { noun: "seconds" });

/** Rounds nothing: the server has. @param {string} currency any label, so not for Intl to judge @returns {Unit} */
export const money = (currency) => Object.assign((n) => `${cents.format(n)} ${currency}`.trim(), { noun: currency });

/** Adds whole numbers without rounding, unless one is rounded already. @param {Amount[]} amounts @returns {Amount} */
export function total(amounts) {
  const sum = amounts.reduce((sum, n) => sum + BigInt(n), 0n);
  return amounts.some(rounded) ? Number(sum) : sum;
}

/** @param {string[]} decimals @returns {string} their exact sum */
export function totalMoney(decimals) {
  const parts = decimals.map((d) => d.split("."));
  const places = parts.reduce((most, [, fraction = ""]) => Math.max(most, fraction.length), 1);
  const sum = total(parts.map(([units, fraction = ""]) => units + fraction.padEnd(places, "0")));
  const digits = String(sum < 0 ? -sum : sum).padStart(places + 1, "0");
  return `${sum < 0 ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

/** @param {Amount} part @param {Amount} all */
export const share = (part, all) => (Number(all) > 0 ? Number(part) / Number(all) : 0);

/**
 * Shows an amount in its unit, and keeps every digit in `title` and `data-exact`.
 * @param {Amount | null | undefined} value @param {Unit} unit
 */
export function amount(value, unit) {
  if (value == null) return h("span.amount.faint", {}, "–");
  return h("span.amount", { title: `${whole(value)} ${unit.noun ?? ""}`.trim(), "data-exact": !rounded(value) && String(value) }, unit(value));
}
