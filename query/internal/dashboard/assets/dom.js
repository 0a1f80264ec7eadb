// Builds elements, and changes those on screen to match. A string is only ever a
// text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined | Child[]} Child */

/** @type {WeakMap<EventTarget, Record<string, Function>>} */
const listeners = new WeakMap();
const dispatch = (/** @type {Event} */ event) => listeners.get(event.currentTarget)?.[event.type]?.(event);

/**
 * Attributes that are false or absent are left out. `on*` are listeners, and `style` is an object.
 * A listener may end up on an older element (see patch), so it must use `event.currentTarget`.
 * @param {string} name a tag and its classes, as in "div.tile.wide"
 * @param {Record<string, any>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

/** The same as h, for SVG. @param {string} name @param {Record<string, any>} [attributes] @param {...Child} children */
export function svg(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/** @param {Element} element @param {string[]} classes @param {Record<string, any>} attributes @param {Child[]} children */
function build(element, classes, attributes, children) {
  const on = {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) on[key.slice(2)] = value;
    else if (key === "style") Object.entries(value).forEach(([k, v]) => element.style.setProperty(k, v));
    else element.setAttribute(key, String(value));
  }
  if (Object.keys(on).length) listen(element, on);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** @param {Element} element @param {Record<string, Function>} [on] */
function listen(element, on) {
  listeners.set(element, on);
  for (const type in on) element.addEventListener(type, dispatch);
}

/**
 * Gives an element these children while keeping the nodes that it has, and so their focus,
 * selection and scrolling. Siblings are matched by tag and `data-key`, and then in order.
 * - An element with `data-keep` keeps its present children.
 * - A form keeps what was typed, until its `data-url` changes.
 * - A kept element that listens for "patched" is told.
 * @param {Element} parent @param {...Child} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, children));
  // A row that changes rank is moved, and a moved node loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node.dataset?.key}`;

/** @param {Element} old @param {Element} fresh */
function patchChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, identity);
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = spare.get(identity(node))?.shift();
    if (twin) patchNode(twin, node);
    return twin ?? node;
  });
  spare.forEach((nodes) => nodes.forEach((node) => node.remove()));
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

/** @param {Node} old @param {Node} fresh */
function patchNode(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old instanceof HTMLFormElement && old.dataset.url === fresh.dataset.url) return;
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the page's policy refuses the attribute
    else old.setAttribute(name, value);
  }
  if (listeners.has(old) || listeners.has(fresh)) listen(old, listeners.get(fresh));
  if (!fresh.hasAttribute("data-keep")) patchChildren(old, fresh);
  if (old instanceof HTMLFormElement) old.reset();
  if (listeners.get(old)?.patched) old.dispatchEvent(new Event("patched"));
}

/** @param {number} fraction @returns {string} a CSS length */
export const along = (fraction) => `${(fraction * 100).toFixed(3)}%`;
