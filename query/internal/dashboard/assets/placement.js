// Words for where a dataset is read, and what moving or copying it would save.

import { h } from "./dom.js";
import { amount, bytes, money, percent, share } from "./units.js";

/** @param {{read_bytes: number, readers: {zone: string, bytes: number}[]}} dataset @returns {string} */
export const readers = (dataset) => dataset.readers.slice(0, 3).map((r) => `${r.zone || "unknown"} ${percent(share(r.bytes, dataset.read_bytes))}`).join(", ");

/**
 * @param {{zone: string, saving: string, break_even_bytes: number | null} | null} option
 * @param {string} currency @returns {import("./dom.js").Child}
 */
export function saving(option, currency) {
  if (!option) return h("span.faint", { title: "It would save nothing, or a price is missing." }, "–");
  const limit = option.break_even_bytes !== null && ` if under ${bytes(option.break_even_bytes)}`;
  return [h("b.good", {}, amount(option.saving, money(currency))), " in ", h("bdi", {}, option.zone),
    limit && h("small", { title: "At that size, sending the dataset there once costs the whole saving." }, limit)];
}
