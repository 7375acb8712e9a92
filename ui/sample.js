// Some rows of a table.

import { get } from "./api.js";
import { h } from "./dom.js";
import { empty, muted, scrolling } from "./widgets.js";

const SHOWN = 50;
const NUMERIC = /^(INT|BIGINT|FLOAT|DOUBLE|DECIMAL)/;

export async function sampleTab(object) {
  if (!object.may("TABLE_READ_DATA")) {
    return empty("The rows are not yours to see", h("p", {}, "That takes TABLE_READ_DATA."));
  }
  const { snapshot, columns, rows, left_out } = await get("/sample", { on: object.on, limit: SHOWN });
  if (!rows.length) {
    return empty("No rows");
  }
  const align = (at) => NUMERIC.test(columns[at].type) && "number";
  const heading = ({ name, type }, at) => h("th", { scope: "col", class: align(at), title: type }, name);
  const cell = (value, at) => h("td", { class: align(at) }, value === null ? muted("null") : String(value));
  const head = h("thead", {}, h("tr", {}, columns.map(heading)));
  const lines = rows.map((row) => h("tr", {}, row.map(cell)));
  return [
    h(
      "p",
      {},
      muted(`${rows.length} ${rows.length === 1 ? "row" : "rows"} from the newest files of snapshot ${snapshot}.`),
    ),
    scrolling("div", { class: "scroll sample" }, h("table", {}, head, h("tbody", {}, lines))),
    left_out.length > 0 && h("p", {}, muted(`Left out, for their types: ${left_out.join(", ")}`)),
  ];
}
