// A quantile in a table's cell.

import { amount } from "./units.js";

/**
 * One that fell past the last bucket is only known to be at least its bound.
 * @param {{quantiles: Record<string, number | null>, at_least?: string[]} | undefined} row
 * @param {string} q @param {import("./units.js").Unit} unit @returns {import("./dom.js").Child}
 */
export const quantile = (row, q, unit) => [row?.at_least?.includes(q) && "≥ ", amount(row?.quantiles[q], unit)];
