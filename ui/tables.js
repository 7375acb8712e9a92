// Tables, whole or a page at a time.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { button, scrolling } from "./widgets.js";

/** `columns` maps each heading to the function that makes its cell. A heading that ends in `#` is over numbers. */
export function table(rows, columns) {
  const align = (title) => title.endsWith("#") && "number";
  const text = (title) => title.replace(/#$/, "");
  const heading = (title) =>
    h(text(title) ? "th" : "td", { scope: text(title) ? "col" : null, class: align(title) }, text(title));
  const line = (row) =>
    h(
      "tr",
      {},
      Object.entries(columns).map(([title, cell]) =>
        h("td", { class: align(title), "data-label": text(title) }, cell(row)),
      ),
    );
  const head = h("thead", {}, h("tr", {}, Object.keys(columns).map(heading)));
  return scrolling("div", { class: "scroll rows" }, h("table", {}, head, h("tbody", {}, rows.map(line))));
}

/** What `pagedTable` takes, for rows that are all at hand. */
export function inPages(rows, size = 100) {
  return (last) => {
    const from = rows.indexOf(last) + 1;
    return { rows: rows.slice(from, from + size), more: from + size < rows.length };
  };
}

/** Likewise, for a route that lists records under `key`, the newest first. */
export function newestFirst(path, key, query, limit = 50) {
  return async (last) => {
    const rows = (await get(path, { ...query, before: last?.id, limit }))[key];
    return { rows, more: rows.length >= limit };
  };
}

/** A table that grows a page at a time. `next` gets the last row so far, and resolves to `{ rows, more }`. */
export async function pagedTable(next, columns, whenEmpty) {
  const [region, all] = [h("div", { class: "region" }), []];
  async function grow() {
    const { rows, more } = await next(all.at(-1));
    all.push(...rows);
    const hadFocus = region.contains(document.activeElement);
    fill(region, all.length ? table(all, columns) : whenEmpty, more && button("Show more", grow));
    if (hadFocus) {
      region.querySelector(":scope > button")?.focus({ preventScroll: true });
    }
  }
  await grow();
  return region;
}
