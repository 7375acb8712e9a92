// Builds and finds elements. A string always becomes a text node, so no name or comment can turn
// into markup.

/** @typedef {import("./types/dom.js").Content} Content */

/**
 * An element's attributes, and its listeners under names such as `onclick`. `false`, `null` and
 * `undefined` are left out.
 * @typedef {Record<string, AttributeValue | EventListener>} Attributes
 */

/** @typedef {string | number | boolean | null | undefined} AttributeValue */

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.replace(/^on/, ""), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
}

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function flatten(content) {
  if (Array.isArray(content)) {
    return content.flatMap(flatten);
  }
  return content === false || content == null ? [] : [content];
}

/**
 * Replaces an element's children, and returns the element.
 * @template {Element} E
 * @param {E} element
 * @param {Content[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/**
 * Builds an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, attributes);
  return fill(element, children);
}

/**
 * Builds an SVG element.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  return fill(element, children);
}

/**
 * Finds the HTML elements that match a selector.
 * @param {ParentNode} root
 * @param {string} selector
 */
export function findAll(root, selector) {
  return [...root.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/**
 * Finds the first HTML element that matches a selector, if there is one.
 * @param {ParentNode} root
 * @param {string} selector
 */
export function find(root, selector) {
  return findAll(root, selector).at(0);
}

/**
 * Returns a value that must be there, such as an element of index.html. It throws if the value is
 * missing.
 * @template T
 * @param {T | null | undefined} value
 */
export function required(value) {
  if (value == null) {
    throw new Error("The explorer lacks a value that it relies on.");
  }
  return value;
}

/** The outline of each icon, as an SVG path in a square of 16. */
const ICONS = {
  workspace: "M2 8l6-6 6 6M4 7v7h8V7",
  catalog: "M3 2h10v12H3zM6 2v12M8.5 5.5h2",
  schema: "M3 4c0-2.5 10-2.5 10 0s-10 2.5-10 0v8c0 2.5 10 2.5 10 0V4M3 8c0 2.5 10 2.5 10 0",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  view: "M1.5 8C4 3 12 3 14.5 8 12 13 4 13 1.5 8zM6.5 8a1.5 1.5 0 103 0 1.5 1.5 0 10-3 0",
  volume: "M2 3h4l2 2h6v8H2z",
  credential: "M2 11a3 3 0 106 0 3 3 0 10-6 0M7 9l6.5-6.5M11 5l2 2",
  location: "M8 14.5C0 6 5 1.5 8 1.5S16 6 8 14.5zM8 5.5v1.5",
  connection: "M5.5 2v3M10.5 2v3M3.5 5h9v2a4.5 4 0 01-9 0zM8 11v3",
  share: "M8 10V2M5 5l3-3 3 3M3 9v5h10V9",
  dropped: "M2.5 4h11M6 4V2h4v2M4 4l1 10h6l1-10",
  unsettled: "M2 8a6 6 0 1012 0A6 6 0 102 8M8 4.5V8l2.5 1.5",
  webhook: "M14 2L2 7l5 2 2 5zM14 2L7 9",
  service: "M3 5.5h10v8H3zM8 2.5v3M6 9v1M10 9v1",
  user: "M5.5 5a2.5 2.5 0 105 0 2.5 2.5 0 10-5 0M3 14c0-6 10-6 10 0",
  group: "M4 5.5a2 2 0 104 0 2 2 0 10-4 0M1.5 13c0-5 9-5 9 0M10.5 3.7a2 2 0 010 3.6M12 9.7c1.5.5 2.5 1.6 2.5 3.3",
  audit: "M4 2h8v12H4zM6.5 5.5h3M6.5 8h3M6.5 10.5h2",
  usage: "M2 14h12M4 11.5V8M8 11.5V2.5M12 11.5V5.5",
  menu: "M2 4h12M2 8h12M2 12h12",
  cross: "M5 5l6 6M11 5l-6 6",
  chevron: "M6 4l4 4-4 4",
  plus: "M8 3v10M3 8h10",
  pencil: "M3 13l.5-3L11 2.5 13.5 5 6 12.5z",
  theme: "M13.5 9.5A6 6 0 116.5 2.5a5.5 5.5 0 007 7z",
};

/** @typedef {keyof typeof ICONS} IconName */

/**
 * Builds an icon, which screen readers skip.
 * @param {IconName} name
 * @param {Attributes} attributes
 */
export function icon(name, attributes = {}) {
  const defaults = { class: `icon ${name}`, viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" };
  return svg("svg", { ...defaults, ...attributes }, svg("path", { d: ICONS[name] }));
}
