// A table's snapshots, each with who wrote it, and a plot of its rows.

import { get } from "./api.js";
import { h, svg } from "./dom.js";
import { operationLink } from "./operation.js";
import { inPages, pagedTable } from "./tables.js";
import { badge, clock, empty, muted, rowCount, time } from "./widgets.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [150, 70, 12, 124];
/** Past this many snapshots, their dots would only thicken the line. */
const MAX_DOTS = 100;

function plot(snapshots) {
  const points = snapshots
    .filter((one) => one.on_main && one.rows != null)
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (points.length < 2) {
    return null;
  }
  const width = Math.min(900, document.querySelector("main").clientWidth - 32);
  const right = width - 10;
  const [first, last] = [points[0], points.at(-1)];
  const most = points.reduce((most, one) => Math.max(most, one.rows), 1);
  const span = Date.parse(last.at) - Date.parse(first.at) || 1;
  const x = (one) => LEFT + ((Date.parse(one.at) - Date.parse(first.at)) / span) * (right - LEFT);
  const y = (rows) => BOTTOM - (rows / most) * (BOTTOM - TOP);
  const steps = `M${LEFT} ${y(first.rows)}${points.map((one) => `H${x(one)}V${y(one.rows)}`).join("")}`;
  const label = (text, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  const level = (rows) => [
    svg("path", { class: "grid", d: `M${LEFT} ${y(rows)}H${right}` }),
    label(
      rows.toLocaleString(undefined, { notation: rows < 1e6 ? "standard" : "compact" }),
      LEFT - 10,
      y(rows) + 4,
      "end",
    ),
  ];
  const dot = (one) =>
    svg(
      "circle",
      { cx: x(one), cy: y(one.rows), r: 3.5 },
      svg("title", {}, `${rowCount(one.rows, one.rows_exact)} rows, ${clock(one.at)}`),
    );
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${HEIGHT}`,
      role: "img",
      "aria-label": `From ${rowCount(first.rows, first.rows_exact)} to ${rowCount(last.rows, last.rows_exact)} rows`,
    },
    [0, most].map(level),
    svg("path", { class: "area", d: `${steps}V${BOTTOM}H${LEFT}Z` }),
    svg("path", { class: "line", d: steps }),
    points.length <= MAX_DOTS && points.map(dot),
    label(clock(first.at), width < 500 ? 0 : LEFT, HEIGHT - 6, "start"),
    label(clock(last.at), right, HEIGHT - 6, "end"),
  );
  const caption = points.every((one) => one.rows_exact) ? "Rows on main over time" : "Rows on main over time, at most";
  return h("figure", { class: "plot" }, h("figcaption", {}, caption), picture);
}

export async function historyTab(table) {
  if (!table.may("TABLE_READ_DATA")) {
    return empty("The history is for those who can read the table", h("p", {}, "It takes TABLE_READ_DATA."));
  }
  const { snapshots } = table.has_table ? await get("/history", { on: table.on }) : { snapshots: [] };
  const writer = {
    Person: (one) => one.principal,
    Operation: (one) => operationLink(one.operation_id),
    Engine: (one) => [
      one.engine,
      one.executor && one.executor !== one.principal && h("div", {}, muted(`run by ${one.executor}`)),
    ],
    Ledger: (one) => badge(one.status ?? "no record"),
  };
  const columns = {
    Snapshot: (one) => [
      h("code", { class: "whole" }, one.snapshot_id),
      " ",
      one.current && badge("current"),
      !one.on_main && badge("not on main"),
      h("div", { class: "muted" }, time(one.at)),
    ],
    Change: (one) => one.change,
    "Rows#": (one) => rowCount(one.rows, one.rows_exact),
    ...(table.shared_by ? {} : writer),
  };
  const none = empty("No snapshots", h("p", {}, "Nothing has been written to this table yet."));
  return [plot([...snapshots].reverse()), await pagedTable(inPages(snapshots), columns, none)];
}
