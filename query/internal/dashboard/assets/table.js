// Tables, and the things that go in their cells.

import { along, h } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {boolean} [text] a column of words, which shares the room that numbers leave
 * @property {boolean} [minor] left out of a narrow panel
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns @param {Row[]} rows
 * @param {{key?: (row: Row) => string, foot?: Row[]}} [options] a key keeps a row's focus when its rank changes
 */
export function table(columns, rows, { key, foot } = {}) {
  const line = (row) => h("tr", { "data-key": key?.(row) },
    columns.map((c) => h(c.text ? "td.text" : "td", { class: c.minor && "minor" }, c.cell(row))));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((c) => h(c.text ? "th.text" : "th", { scope: "col", class: c.minor && "minor" }, c.title)))),
    h("tbody", {}, rows.map(line)),
    foot?.length > 0 && h("tfoot", {}, foot.map(line)));
}

/**
 * A tag's value. A path that does not fit loses its start, as its end says more.
 * @param {string | undefined} value @param {string} [href]
 */
export function label(value, href) {
  const kind = !value ? ".faint" : value.includes("/") ? ".path" : "";
  return h(`${href ? "a" : "span"}.label${kind}`, { href, title: value }, h("bdi", { dir: "ltr" }, value || "(none)"));
}

/** @param {{src_zone?: string, dst_zone?: string}} tags */
export const pair = (tags) => `${tags.src_zone || "unknown"} → ${tags.dst_zone || "unknown"}`;

/** Lays a bar of some fraction of the cell's width behind its content. @param {number} fraction @param {import("./dom.js").Child} content */
export function bar(fraction, content) {
  return h("div.bar", { style: { "--share": along(Math.min(1, Math.max(0, fraction))) } }, content);
}

/** @param {"good" | "warn" | "bad" | "plain"} tone @param {string} text @param {string} [title] */
export const pill = (tone, text, title) => h(`span.pill.${tone}`, { title }, text);

/** @param {[string, import("./dom.js").Child][]} pairs */
export const facts = (pairs) => h("dl", {}, pairs.map(([name, value]) => [h("dt", {}, name), h("dd", { "data-key": name }, value)]));
