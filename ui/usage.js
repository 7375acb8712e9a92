// What tables hold and cost, and which of them need care.

/** @import * as Api from "./types/api.js" */
/** @import { Columns, Pager, Sorting } from "./tables.js" */

import { get } from "./api.js";
import { fill, find, h } from "./dom.js";
import { dotted, objectHref } from "./paths.js";
import { pagedTable } from "./tables.js";
import { empty, formatCount, formatRowCount, formatSize, muted, time } from "./widgets.js";

const PAGE_SIZE = 100;

/** @param {Api.TableUsage} usage */
function adviceCell({ advice, surveyed_at }) {
  if (advice.length) {
    return advice.map((sentence) => h("div", {}, sentence));
  }
  return muted(surveyed_at ? "Nothing" : "Not surveyed yet");
}

/** @type {Columns<Api.TableUsage>} */
const COLUMNS = {
  Table: ({ object, maintained }) => [
    h("a", { href: objectHref(object, "health") }, dotted(object)),
    maintained && h("div", { class: "muted" }, "maintained"),
  ],
  "Stored#": (usage) => formatSize(usage.stored_bytes),
  "Live#": (usage) => formatSize(usage.live_bytes),
  "Rows#": (usage) => formatRowCount(usage.rows, usage.rows_exact),
  "Files#": (usage) => formatCount(usage.data_files),
  "Snapshots#": (usage) => formatCount(usage.snapshots),
  "Last read": (usage) => usage.last_read_at && time(usage.last_read_at),
  "Last written": (usage) => usage.last_written_at && time(usage.last_written_at),
  Needs: adviceCell,
};

/**
 * What each heading sorts by, and which way the gateway sorts that unless it is asked to reverse.
 * @type {Record<string, [string, Sorting["direction"]]>}
 */
const ORDERS = {
  Table: ["object", "ascending"],
  Stored: ["stored_bytes", "descending"],
  Live: ["live_bytes", "descending"],
  Rows: ["rows", "descending"],
  Files: ["data_files", "descending"],
  Snapshots: ["snapshots", "descending"],
  "Last read": ["last_read_at", "ascending"],
  "Last written": ["last_written_at", "ascending"],
  Needs: ["advice", "descending"],
};

/**
 * @param {Api.ObjectPath} on
 * @param {string} sort
 * @param {boolean} reverse
 * @returns {Pager<Api.TableUsage>}
 */
function usagePager(on, sort, reverse) {
  let offset = 0;
  return async () => {
    const { tables, total } = await get("/usage", { on, sort, reverse, offset, limit: PAGE_SIZE });
    offset += tables.length;
    return { rows: tables, more: offset < total };
  };
}

/**
 * A sortable table of the tables below an object, which begins with those that store most.
 * @param {Api.ObjectPath} on
 */
export async function usageTable(on) {
  const region = h("div", { class: "region" });
  const whenEmpty = empty("No tables", h("p", {}, "Only the tables that you may read are shown."));

  /**
   * @param {string} label
   * @param {boolean} reverse
   */
  async function show(label, reverse) {
    const [sort, usual] = ORDERS[label];
    /** @type {Sorting} */
    const sorting = {
      label,
      direction: (usual === "ascending") === reverse ? "descending" : "ascending",
      choose: async (chosen) => {
        await show(chosen, chosen === label && !reverse);
        find(region, "[aria-sort] > button")?.focus();
      },
    };
    fill(region, await pagedTable(usagePager(on, sort, reverse), COLUMNS, whenEmpty, sorting));
  }

  await show("Stored", false);
  return region;
}

/** The page of the whole workspace's usage. */
export function usagePage() {
  return usageTable([]);
}
