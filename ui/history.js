// A table's snapshots, each with who wrote it, and a plot of its rows.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Columns } from "./tables.js" */

import { get } from "./api.js";
import { h, required, svg } from "./dom.js";
import { operationLink } from "./operation.js";
import { inPages, pagedTable } from "./tables.js";
import { badge, empty, formatRowCount, formatTime, muted, snapshotId, time } from "./widgets.js";

/**
 * A snapshot whose number of rows is known.
 * @typedef {Api.WrittenSnapshot & { rows: number }} Point
 */

// The plot's height, and the edges of the area inside its labels, in pixels.
const HEIGHT = 150;
const LEFT = 70;
const TOP = 12;
const BOTTOM = 124;
/** The most snapshots that get a dot each. More dots would only thicken the line. */
const MAX_DOTS = 100;

/**
 * @param {Api.WrittenSnapshot} snapshot
 * @returns {snapshot is Point}
 */
function hasRowCount(snapshot) {
  return snapshot.rows != null;
}

/** @param {Api.WrittenSnapshot} snapshot */
function rowsOf(snapshot) {
  return formatRowCount(snapshot.rows, snapshot.rows_exact);
}

/**
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {"start" | "end"} anchor
 */
function axisLabel(text, x, y, anchor) {
  return svg("text", { x, y, "text-anchor": anchor }, text);
}

/**
 * A plot of the rows on main over time, or `null` if there are not two points to join.
 * @param {Api.WrittenSnapshot[]} snapshots
 */
function rowPlot(snapshots) {
  const points = snapshots
    .filter((snapshot) => snapshot.on_main)
    .filter(hasRowCount)
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (points.length < 2) {
    return null;
  }
  const width = Math.min(900, required(document.querySelector("main")).clientWidth - 32);
  const right = width - 10;
  const first = points[0];
  const last = points[points.length - 1];
  const maxRows = points.reduce((max, point) => Math.max(max, point.rows), 1);
  const spanMs = Date.parse(last.at) - Date.parse(first.at) || 1;
  /** @param {Api.Time} at */
  const x = (at) => LEFT + ((Date.parse(at) - Date.parse(first.at)) / spanMs) * (right - LEFT);
  /** @param {number} rows */
  const y = (rows) => BOTTOM - (rows / maxRows) * (BOTTOM - TOP);

  const steps = points.map((point) => `H${x(point.at)}V${y(point.rows)}`);
  const line = `M${LEFT} ${y(first.rows)}${steps.join("")}`;
  const gridLines = [0, maxRows].map((rows) => {
    const text = rows.toLocaleString(undefined, { notation: rows < 1e6 ? "standard" : "compact" });
    return [
      svg("path", { class: "grid", d: `M${LEFT} ${y(rows)}H${right}` }),
      axisLabel(text, LEFT - 10, y(rows) + 4, "end"),
    ];
  });
  /** @param {Point} point */
  const dot = (point) => {
    const tooltip = svg("title", {}, `${rowsOf(point)} rows, ${formatTime(point.at)}`);
    return svg("circle", { cx: x(point.at), cy: y(point.rows), r: 3.5 }, tooltip);
  };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `From ${rowsOf(first)} to ${rowsOf(last)} rows` },
    gridLines,
    svg("path", { class: "area", d: `${line}V${BOTTOM}H${LEFT}Z` }),
    svg("path", { class: "line", d: line }),
    points.length <= MAX_DOTS && points.map(dot),
    axisLabel(formatTime(first.at), width < 500 ? 0 : LEFT, HEIGHT - 6, "start"),
    axisLabel(formatTime(last.at), right, HEIGHT - 6, "end"),
  );
  const isExact = points.every((point) => point.rows_exact);
  const caption = isExact ? "Rows on main over time" : "Rows on main over time, at most";
  return h("figure", { class: "plot" }, h("figcaption", {}, caption), picture);
}

/** @type {Columns<Api.WrittenSnapshot>} */
const SNAPSHOT_COLUMNS = {
  Snapshot: (snapshot) => [
    snapshotId(snapshot.snapshot_id),
    " ",
    snapshot.current && badge("current"),
    snapshot.on_main === false && badge("not on main"),
    h("div", { class: "muted" }, time(snapshot.at)),
  ],
  Change: (snapshot) => snapshot.change,
  "Rows#": rowsOf,
};

/**
 * The columns that say who wrote a snapshot. A shared table does not have them.
 * @type {Columns<Api.WrittenSnapshot>}
 */
const WRITER_COLUMNS = {
  Person: (snapshot) => snapshot.principal,
  Operation: (snapshot) => operationLink(snapshot.operation_id),
  Engine: ({ engine, executor, principal }) => [
    engine,
    executor && executor !== principal && h("div", {}, muted(`run by ${executor}`)),
  ],
  Ledger: (snapshot) => badge(snapshot.status ?? "no record"),
};

/**
 * The tab of a table's snapshots.
 * @param {CatalogObject} table
 */
export async function historyTab(table) {
  if (!table.may("TABLE_READ_DATA")) {
    return empty("The history is for those who can read the table", h("p", {}, "It takes TABLE_READ_DATA."));
  }
  const snapshots = table.has_table ? (await get("/history", { on: table.on })).snapshots : [];
  const columns = table.shared_by ? SNAPSHOT_COLUMNS : { ...SNAPSHOT_COLUMNS, ...WRITER_COLUMNS };
  const none = empty("No snapshots", h("p", {}, "Nothing has been written to this table yet."));
  return [rowPlot(snapshots.toReversed()), await pagedTable(inPages(snapshots), columns, none)];
}
