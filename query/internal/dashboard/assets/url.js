// The URL's query is the only state, so whatever is on screen can be pasted to a colleague.

/** @typedef {Record<string, string | number | string[] | false | null | undefined>} Params */
/** @typedef {Record<string, string | undefined>} Tags */

/** @param {string} name @returns {string} "" if absent */
export const param = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** @param {string} name @param {string[]} allowed @returns {string} the first, unless the URL picks another */
export const picked = (name, allowed) => (allowed.includes(param(name)) ? param(name) : allowed[0]);

/** @returns {string[]} the filters, each as the API's `where` takes it */
export const filters = () => new URLSearchParams(location.search).getAll("where");

/** @param {string} filter */
export const tagOf = (filter) => filter.split("=", 1)[0];

/** @param {Params} params each replaces what `base` has; an empty one removes it @param {string} [base] */
export function encode(params, base = "") {
  const query = new URLSearchParams(base);
  for (const [name, value] of Object.entries(params)) {
    query.delete(name);
    for (const one of [value].flat()) if (one) query.append(name, one);
  }
  return `?${query}`;
}

/** This page with some changes. @param {Params} changes */
export const here = (changes) => encode(changes, location.search);

/** Another page, over the same time. @param {string} page @param {Params} [params] */
export const pageLink = (page, params) => encode({ page, from: param("from"), to: param("to"), theme: param("theme"), ...params });

/** @param {Tags} tags @returns {string[]} the filters, with these in place of any on the same tags */
export function filtersWith(tags) {
  return [...filters().filter((f) => !Object.hasOwn(tags, tagOf(f))), ...Object.entries(tags).map(([tag, value]) => `${tag}=${value ?? ""}`)];
}

/** This page, narrowed to some tags' values. @param {Tags} tags */
export const narrowed = (tags) => here({ where: filtersWith(tags) });

const pageOfTag = new Map([["app", "app"], ["dataset", "dataset"], ["path", "partition"]]);

/**
 * Where a click on a tag's value leads: to its own page if it has one.
 * @param {string} tag @param {string | undefined} value @param {Params} [range] the time on screen
 */
export function drill(tag, value, range) {
  if (!value || !pageOfTag.has(tag)) return narrowed({ [tag]: value });
  return pageLink(pageOfTag.get(tag), { [tag]: value, where: filters().filter((f) => tagOf(f) !== tag), from: range?.from, to: range?.to });
}

/** @param {string} href */
export function go(href) {
  if (new URL(href, location.href).search === location.search) return;
  history.pushState(null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Follows links to other pages without a reload. @param {MouseEvent} event */
export function followLink(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(href);
}
