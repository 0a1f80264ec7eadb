// Which metrics and tags exist. The API refuses a question about any other, so pages look here first.

import { ask } from "./answers.js";
import { tagOf } from "./url.js";

/** @typedef {{name: string, kind: string, ids?: string, tags: string[], first: string, last: string}} Metric */

/** Thrown in place of a panel's content, to say calmly why there is none. */
export class Absent {
  /** @param {import("./dom.js").Child} why */
  constructor(why) {
    this.why = why;
  }
}

/** @returns {Metric[]} */
export const metrics = () => ask("metrics").metrics;

/** @param {string} name @param {string} [kind] @returns {Metric | undefined} */
export const metric = (name, kind = "counter") => metrics().find((m) => m.name === name && m.kind === kind);

/** @param {string} tag @returns {boolean} whether fs.bytes has it */
export const hasTag = (tag) => metric("fs.bytes")?.tags.includes(tag) ?? false;

export const hasZones = () => ["src_zone", "dst_zone", "cross_zone"].every(hasTag);

/** @param {Metric} m @returns {string[]} the tags that `by` and `where` can spell */
export const usableTags = (m) => m.tags.filter((tag) => !/[,=]/.test(tag));

/**
 * Asks about a metric, or throws Absent if it does not exist or lacks a tag that the question names.
 * @param {"sum" | "gauge" | "quantiles"} path
 * @param {{name: string, by?: string, where?: string[]} & import("./url.js").Params} params
 * @param {import("./answers.js").FollowUp} [followUp]
 */
export function askAbout(path, params, followUp) {
  const known = metric(params.name, { sum: "counter", gauge: "gauge", quantiles: "histogram" }[path]);
  if (!known) throw new Absent(`No ${params.name} has been reported.`);
  const lacking = [...(params.by ? params.by.split(",") : []), ...(params.where ?? []).map(tagOf)].find((tag) => !known.tags.includes(tag));
  if (lacking !== undefined) throw new Absent(`${params.name} has no tag “${lacking}”.`);
  return ask(path, params, followUp);
}
