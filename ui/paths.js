// An object's path is an array of names. These functions write and read one in an address, for
// people, and for a shell.

/** @import { ObjectPath } from "./types/api.js" */

/**
 * Returns the address of an object's page.
 * @param {ObjectPath} on
 * @param {string} [tab]
 */
export function objectHref(on, tab) {
  const path = on.map((name) => `/${encodeURIComponent(name)}`).join("");
  return tab ? `#/o${path}?${tab}` : `#/o${path}`;
}

/**
 * Returns the address of a principal's page.
 * @param {string} name
 */
export function principalHref(name) {
  return `#/principal/${encodeURIComponent(name)}`;
}

/**
 * What an address names: `#/PAGE/NAME/NAME?QUERY`. On an object's page, the query is the tab.
 * @typedef {{ page: string, on: string[], query: string }} Route
 */

/**
 * Reads the current address.
 * @returns {Route}
 */
export function currentRoute() {
  const [path, query = ""] = location.hash.split("?");
  const [, page, ...names] = path.split("/");
  return { page: page || "o", on: names.filter(Boolean).map(decode), query };
}

/**
 * Decodes a name in an address. One with a broken escape stays as it is.
 * @param {string} name
 */
function decode(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Shows the page at an address. The current page, which is the default, is drawn again. */
export function navigate(address = location.hash) {
  if (address === location.hash) {
    dispatchEvent(new Event("hashchange"));
  } else {
    location.hash = address;
  }
}

/**
 * Says whether a path is `prefix`, or is below it.
 * @param {ObjectPath} on
 * @param {ObjectPath} prefix
 */
export function startsWith(on, prefix) {
  return prefix.every((name, index) => on[index] === name);
}

/**
 * Writes a path as the command line takes it, such as `main.sales."a.b"`. The workspace is `.`.
 * @param {ObjectPath} on
 */
export function dotted(on) {
  return on.map((name) => (/[."]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(".") || ".";
}

/**
 * Reads what `dotted` writes.
 * @param {string} text
 */
export function parseDotted(text) {
  const names = text.match(/(?:"[^"]*"|[^."])+/g) ?? [];
  if (text !== "." && names.join(".") !== text) {
    throw new Error(`Cannot read ${text}. Write an object as main.sales, with "quotes" around a name that has a dot.`);
  }
  return names.map((name) => name.replace(/"((?:[^"]|"")*)"/g, (_, inner) => inner.replaceAll('""', '"')));
}

/**
 * Quotes a word for a shell, if it needs that.
 * @param {string} text
 */
export function shellQuote(text) {
  return /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * Writes an `icefront` command, to paste into a shell.
 * @param {string[]} words
 */
export function command(...words) {
  return ["icefront", ...words.map(shellQuote)].join(" ");
}
