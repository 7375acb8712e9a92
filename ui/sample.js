// Some rows of a table.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */

import { get } from "./api.js";
import { h } from "./dom.js";
import { empty, muted, scrollable } from "./widgets.js";

const MAX_ROWS = 50;
const NUMERIC_TYPE = /^(INT|BIGINT|FLOAT|DOUBLE|DECIMAL)/;

/**
 * The tab of rows from a table's newest files.
 * @param {CatalogObject} table
 */
export async function sampleTab({ on, may }) {
  if (!may("TABLE_READ_DATA")) {
    return empty("The rows are not yours to see", h("p", {}, "That takes TABLE_READ_DATA."));
  }
  return sampleRows(on);
}

/**
 * Rows from a table's newest files, as the caller gets them, as another would, or on a branch or at a time.
 * @param {Api.ObjectPath} on
 * @param {{ principal: string, group: string[] } | { at: string }} [other]
 */
export async function sampleRows(on, other) {
  const { snapshot, columns, rows, left_out } = await get("/sample", { on, limit: MAX_ROWS, ...other });
  if (!rows.length) {
    return empty("No rows");
  }
  const alignments = columns.map(({ type }) => NUMERIC_TYPE.test(type) && "number");
  const headings = columns.map(({ name, type }, index) =>
    h("th", { scope: "col", class: alignments[index], title: type }, name),
  );
  const lines = rows.map((row) => {
    const cells = row.map((value, index) =>
      h("td", { class: alignments[index] }, value === null ? muted("null") : String(value)),
    );
    return h("tr", {}, cells);
  });
  const head = h("thead", {}, h("tr", {}, headings));
  const caption = `${rows.length} ${rows.length === 1 ? "row" : "rows"} from the newest files of snapshot ${snapshot}.`;
  return [
    h("p", {}, muted(caption)),
    scrollable(h("div", { class: "scroll sample" }, h("table", {}, head, h("tbody", {}, lines)))),
    left_out.length > 0 && h("p", {}, muted(`Left out, for their types: ${left_out.join(", ")}`)),
  ];
}
