// A box on a page. It stands or fails alone, and says how old its figures are.

import { Waiting, age, watch } from "./answers.js";
import { Failure } from "./api.js";
import { Absent } from "./catalog.js";
import { h } from "./dom.js";
import { duration } from "./time.js";
import { percent } from "./units.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {object} Frame
 * @property {string} title also tells it from its neighbours, unless there is a key
 * @property {string} [key]
 * @property {number} span its width, in sixtieths of the page
 * @property {string} [kind] a class
 * @property {Child} [hint]
 * @property {Child} [controls]
 * @property {Child} [form]
 */

const OLD = 45e3;

/** @param {Frame} frame @param {() => Child} draw may call ask */
export function panel({ title, key = title, span, kind, hint, controls, form }, draw) {
  const { content, thrown, asked } = watch(draw);
  const failed = asked.find((q) => q.answer && q.error), oldest = Math.max(0, ...asked.map(age));
  const stale = failed || oldest > OLD || asked.some((q) => q.answer?.stalled);
  const waiting = thrown instanceof Waiting;
  return h(`section.panel${kind ? `.${kind}` : ""}`, { "data-key": key, "aria-busy": waiting, style: { "--span": span } },
    h("header", {}, h("h2", {}, title), hint && h("span.hint", {}, hint), controls && h("div.controls", {}, controls)),
    form,
    // After a change of range, the old figures stay for a moment, dimmed, so that the page does not jump.
    h("div.body", { "data-keep": waiting && thrown.progress === undefined }, thrown ? excuse(thrown) : content),
    stale && !thrown && h("footer", {}, `As of ${duration(oldest)} ago.`, failed?.error.status > 0 && ` ${failed.error.message}`));
}

/** @param {unknown} thrown @returns {Child} */
export function excuse(thrown) {
  if (thrown instanceof Absent) return note(thrown.why);
  if (thrown instanceof Waiting) {
    return thrown.progress !== undefined && [note(`Counting: ${percent(thrown.progress)}`), h("progress", { value: thrown.progress, "aria-label": "Counting" })];
  }
  if (!(thrown instanceof Failure)) console.error(thrown);
  return h("p.note.bad", { role: "alert" }, thrown.message);
}

/** @param {string} title @param {number} span @param {() => [Child, Child?]} draw gives a figure and its caption */
export function tile(title, span, draw) {
  return panel({ title, span, kind: "tile" }, () => {
    const [figure, caption] = draw();
    const box = h("div.figure", {}, figure);
    box.style.setProperty("--letters", box.textContent.length); // so that a long figure shrinks to fit
    return [box, h("div.caption", {}, caption)];
  });
}

/** @param {...Child} words */
export const note = (...words) => h("p.note", {}, words);

/** @template Row @param {Row[]} rows @param {string} [otherwise] @returns {Row[]} the same, if there are any */
export function some(rows, otherwise = "Nothing in this range.") {
  if (!rows.length) throw new Absent(otherwise);
  return rows;
}

/** @param {{days_without_data: string[]}} answer @returns {Child} */
export function missingDays({ days_without_data: days }) {
  return days.length > 0 && h("span.warn", { title: days.join(", ") }, `no data on ${days.length === 1 ? days[0] : `${days.length} days`}`);
}
