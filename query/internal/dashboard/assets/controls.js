// Controls. Each one only changes the URL.

import { h } from "./dom.js";
import { fromWall, moment, roughly, stamp, toWall } from "./time.js";
import { filters, filtersWith, go, here, param, tagOf } from "./url.js";

/** @typedef {import("./dom.js").Child} Child @typedef {import("./url.js").Params} Params */

/** @param {string} title for a screen reader @param {{text: string, href: string, current: boolean}[]} options */
export function links(title, options) {
  return h("div.choices", { role: "group", "aria-label": title, "data-key": title },
    options.map(({ text, href, current }) => h("a", { href, "aria-current": current }, text)));
}

/** @param {string} title @param {string} name a parameter @param {string} current @param {[string, string][]} options values and their words */
export function choices(title, name, current, options) {
  return links(title, options.map(([value, text]) => ({ text, href: here({ [name]: value }), current: value === current })));
}

/** Filters on one tag. @param {string} title @param {string} tag @param {[string, string][]} options "" is no filter */
export function filterChoices(title, tag, options) {
  const own = filters().filter((f) => tagOf(f) === tag).join();
  return links(title, options.map(([value, text]) => ({
    text,
    href: here({ where: value ? filtersWith({ [tag]: value }) : filters().filter((f) => tagOf(f) !== tag) }),
    current: own === (value && `${tag}=${value}`),
  })));
}

/** The filters, each of which a click removes. */
export function chips() {
  return filters().map((filter) => h("a.chip", {
    href: here({ where: filters().filter((f) => f !== filter) }), title: `Remove the filter ${filter}`, "data-key": filter,
  }, h("bdi", {}, filter.endsWith("=") && filter === `${tagOf(filter)}=` ? `no ${tagOf(filter)}` : filter)));
}

/** @param {string} key @param {(fields: Record<string, string>) => Params} changes @param {...Child} fields */
export function form(key, changes, ...fields) {
  return h("form", {
    "data-key": key,
    "data-url": location.search,
    onsubmit(event) {
      event.preventDefault();
      event.currentTarget.closest("details")?.removeAttribute("open");
      go(here(changes(Object.fromEntries(new FormData(event.currentTarget)))));
    },
  }, fields);
}

/** @param {string} title @param {Record<string, any>} attributes */
export const field = (title, attributes) => h("label", {}, title, h("input", attributes));

/**
 * @param {string} title @param {string} current @param {[string, string][]} options values and their words
 * @param {(value: string) => Params} changes
 */
export function select(title, current, options, changes) {
  return h("label", { "data-key": title }, title, h("select", {
    onchange: (event) => go(here(changes(event.currentTarget.value))),
    onpatched: (event) => event.currentTarget.value !== current && (event.currentTarget.value = current),
  }, options.map(([value, text]) => h("option", { value, selected: value === current }, text))));
}

/** @param {string} title @returns {Child} a box for the parameter `find` */
export function finder(title) {
  return form("find", ({ find }) => ({ find: find.trim() }),
    h("input", { type: "search", name: "find", value: param("find"), placeholder: title, "aria-label": title }));
}

/** @param {string} tag @returns {string} a `match` for the values that contain what was typed in the finder */
export const found = (tag) => param("find") && `${tag}=(?i).*${param("find").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}.*`;

/** @param {string} summary @param {boolean} current @param {Child} content */
export function dropDown(summary, current, content) {
  const close = ({ key, currentTarget: details }) => {
    if (key !== "Escape") return;
    details.open = false;
    details.firstChild.focus();
  };
  return h("details.drop", { onkeydown: close }, h("summary", { "aria-current": current }, summary), content);
}

/** @param {string} fallback the page's own start @returns {{from: string, to: string, where: string[]}} */
export const scopeFromURL = (fallback) => ({ from: param("from") || fallback, to: param("to"), where: filters() });

const presets = ["5m", "15m", "1h", "6h", "24h", "7d", "30d"];

/** @param {{from: string, to: string}} range */
export function timePicker({ from, to }) {
  const custom = Boolean(to) || !presets.some((p) => from === `-${p}`);
  const name = (text) => (/^\d/.test(text) && roughly(text) ? moment(roughly(text)) : text || "now");
  const input = (title, key, text, required) => field(title, { type: "datetime-local", name: key, required, value: text && roughly(text) ? toWall(roughly(text)) : "" });
  return [
    links("Time", presets.map((p) => ({ text: p, href: here({ from: `-${p}`, to: "" }), current: !to && from === `-${p}` }))),
    dropDown(custom ? `${name(from)} – ${name(to)}` : "Custom", custom,
      form("range", (f) => ({ from: stamp(fromWall(f.from)), to: f.to && stamp(fromWall(f.to)) }),
        input("From", "from", from, true), input("To (empty for now)", "to", to, false), h("button", {}, "Apply"))),
  ];
}
