// Tables, whole or a page at a time.

/** @import { Content } from "./dom.js" */

import { fill, find, h } from "./dom.js";
import { button, scrollable } from "./widgets.js";

/**
 * A table's columns: each heading, with the function that makes its cell. A heading that ends in
 * `#` is aligned to the right, as for numbers, and the `#` is not shown.
 * @template Row
 * @typedef {Record<string, (row: Row) => Content>} Columns
 */

/**
 * A function that gives the page of rows after `last`, or the first page, and says whether more
 * follow.
 * @template Row
 * @typedef {(last: Row | undefined) => Promise<{ rows: Row[], more: boolean }>} Pager
 */

/**
 * The order of a table's rows, which a click on a heading changes.
 * @typedef {object} Sorting
 * @property {string} label The heading of the column that the rows are sorted by.
 * @property {"ascending" | "descending"} direction
 * @property {(label: string) => unknown} choose
 */

/**
 * @param {string} label
 * @param {string | false} alignment
 * @param {Sorting} [sorting]
 */
function headingCell(label, alignment, sorting) {
  if (!label) {
    return h("td", { class: alignment });
  }
  const attributes = { scope: "col", class: alignment, "aria-sort": sorting?.label === label && sorting.direction };
  return h("th", attributes, sorting ? button(label, () => sorting.choose(label)) : label);
}

/**
 * A table of all the rows.
 * @template Row
 * @param {Row[]} rows
 * @param {Columns<Row>} columns
 * @param {Sorting} [sorting]
 */
export function table(rows, columns, sorting) {
  const layout = Object.entries(columns).map(([heading, cell]) => ({
    label: heading.replace(/#$/, ""),
    alignment: heading.endsWith("#") && "number",
    cell,
  }));
  const headings = layout.map(({ label, alignment }) => headingCell(label, alignment, sorting));
  const lines = rows.map((row) => {
    const cells = layout.map(({ label, alignment, cell }) =>
      h("td", { class: alignment, "data-label": label }, cell(row)),
    );
    return h("tr", {}, cells);
  });
  const head = h("thead", { class: sorting && "sortable" }, h("tr", {}, headings));
  return scrollable(h("div", { class: "scroll rows" }, h("table", {}, head, h("tbody", {}, lines))));
}

/**
 * A pager for rows that are all at hand.
 * @template Row
 * @param {Row[]} rows
 * @returns {Pager<Row>}
 */
export function inPages(rows, size = 100) {
  return async (last) => {
    const start = last === undefined ? 0 : rows.indexOf(last) + 1;
    return { rows: rows.slice(start, start + size), more: start + size < rows.length };
  };
}

/**
 * A pager for a route that lists records with the newest first.
 * @template {{ id: string }} Row
 * @param {(page: { before: string | undefined, limit: number }) => Promise<Row[]>} fetchPage
 * @returns {Pager<Row>}
 */
export function newestFirst(fetchPage, limit = 50) {
  return async (last) => {
    const rows = await fetchPage({ before: last?.id, limit });
    return { rows, more: rows.length >= limit };
  };
}

/**
 * A table that grows a page at a time. It resolves once it has the first page.
 * @template Row
 * @param {Pager<Row>} nextPage
 * @param {Columns<Row>} columns
 * @param {Content} [whenEmpty]
 * @param {Sorting} [sorting]
 */
export async function pagedTable(nextPage, columns, whenEmpty, sorting) {
  const region = h("div", { class: "region" });
  /** @type {Row[]} */
  const shown = [];
  async function showMore() {
    const { rows, more } = await nextPage(shown.at(-1));
    shown.push(...rows);
    const hadFocus = region.contains(document.activeElement);
    fill(region, shown.length ? table(shown, columns, sorting) : whenEmpty, more && button("Show more", showMore));
    if (hadFocus) {
      find(region, ":scope > button")?.focus({ preventScroll: true });
    }
  }
  await showMore();
  return region;
}
