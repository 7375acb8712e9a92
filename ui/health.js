// The state of a table's files, or of the tables in a container, and their maintenance.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Reload } from "./widgets.js" */

import { get, send } from "./api.js";
import { h, required, svg } from "./dom.js";
import { confirmDialog, dropdown, field, formDialog, markDangerous, messageDialog } from "./forms.js";
import { jobTable, reportList } from "./jobs.js";
import { usageTable } from "./usage.js";
import {
  button,
  empty,
  facts,
  formatCount,
  formatSize,
  muted,
  notice,
  objectLink,
  reachOf,
  section,
  time,
  toast,
} from "./widgets.js";

// The plot's height, and the edges of the area between its labels, in pixels.
const HEIGHT = 150;
const TOP = 18;
const BOTTOM = 128;

const EXPIRY_WARNING = "A snapshot that has expired can no longer be read, or returned to by an undo.";

/**
 * Names a class of sizes, whose bounds are whole numbers of KiB or MiB.
 * @param {Api.SizeClass[]} classes
 * @param {number} position
 */
function classLabel(classes, position) {
  const { below_bytes } = classes[position];
  const kib = required(below_bytes ?? classes[position - 1].below_bytes) / 1024;
  return `${below_bytes ? "<" : "≥"}${kib < 1024 ? `${kib}K` : `${kib / 1024}M`}`;
}

/**
 * A plot of how many data files each class of sizes has.
 * @param {Api.SizeClass[]} classes
 */
function sizePlot(classes) {
  const width = Math.min(900, required(document.querySelector("main")).clientWidth - 32);
  const step = width / classes.length;
  const most = Math.max(...classes.map(({ files }) => files));
  const bars = classes.map(({ files }, position) => {
    const middle = (position + 0.5) * step;
    const height = files && Math.max((files / most) * (BOTTOM - TOP), 1);
    return [
      svg("rect", { class: "bar", x: middle - step * 0.35, y: BOTTOM - height, width: step * 0.7, height }),
      svg("text", { x: middle, y: BOTTOM - height - 5, "text-anchor": "middle" }, formatCount(files)),
      svg("text", { x: middle, y: HEIGHT - 6, "text-anchor": "middle" }, classLabel(classes, position)),
    ];
  });
  const counts = classes.map(({ files }, position) => files && `${files} of ${classLabel(classes, position)}`);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": counts.filter(Boolean).join(", ") },
    svg("path", { class: "grid", d: `M0 ${BOTTOM}H${width}` }),
    bars,
  );
  return h("figure", { class: "plot" }, h("figcaption", {}, "Data files on main, by their size in bytes"), picture);
}

/**
 * One table's figures, and what it needs.
 * @param {CatalogObject} table
 */
async function tableFigures({ on, may }) {
  if (!may("TABLE_READ_DATA")) {
    return empty("Its figures are not yours to see", h("p", {}, "That takes TABLE_READ_DATA."));
  }
  const [usage] = (await get("/usage", { on })).tables;
  if (!usage?.surveyed_at) {
    return empty("Not surveyed yet", h("p", {}, "A worker looks at a table's files soon after it changes."));
  }
  const advice = usage.advice.map((sentence) => h("p", {}, sentence));
  return [
    advice.length ? notice("info", "It needs care", advice) : notice("good", "It needs nothing"),
    facts({
      "Data files": formatCount(usage.data_files),
      "Delete files": formatCount(usage.delete_files),
      Manifests: formatCount(usage.manifests),
      Snapshots: formatCount(usage.snapshots),
      Live: formatSize(usage.live_bytes),
      Stored: formatSize(usage.stored_bytes),
      Surveyed: time(usage.surveyed_at),
    }),
    Boolean(usage.data_files) && sizePlot(usage.file_sizes),
  ];
}

/**
 * Shows the plan, and starts a job if the user agrees to it.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
async function askToMaintain(object, reload) {
  const { on } = object;
  const { tables } = await send("POST", "/maintenance/run", { body: { on, dry_run: true }, target: object });
  const plan = reportList(tables ?? [], on, true);
  if (!plan) {
    return messageDialog("Nothing to do", ["No file needs compacting, and nothing is old enough to go."]);
  }
  const expires = tables?.some((report) => report.snapshots_expired);
  const text = [h("div", {}, plan), expires && h("p", {}, EXPIRY_WARNING)];
  const dialog = formDialog("The plan", text, "Start", async () => {
    await send("POST", "/maintenance/run", { body: { on }, target: object });
    await reload();
  });
  if (expires) {
    markDangerous(dialog);
  }
}

/**
 * @param {CatalogObject} object
 * @param {Api.Setting | null} nearest
 * @param {Reload} reload
 */
function askToSet(object, nearest, reload) {
  const fields = [
    field("Keep snapshots for", "keep", { value: nearest?.keep ?? "7days" }),
    field("Keep at least this many", "min_snapshots", { type: "number", min: 1, value: nearest?.min_snapshots ?? 20 }),
    dropdown("Orphan files", "orphans", ["report", "delete"], nearest?.orphans),
    h("p", {}, `It holds for ${reachOf(object.on)}. ${EXPIRY_WARNING}`),
  ];
  formDialog(`Keep ${object.name} healthy`, fields, "Save", async ({ keep, min_snapshots, orphans }) => {
    /** @type {Api.NewSetting} */
    const body = {
      on: object.on,
      keep,
      min_snapshots: Number(min_snapshots),
      orphans: orphans === "delete" ? "delete" : "report",
    };
    await send("PUT", "/maintenance", { body, target: object });
    toast("Saved.");
    await reload();
  });
}

/**
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
function askToRemove(object, reload) {
  const warning = `This takes it from ${reachOf(object.on)}. A setting further up counts in its place. If there is none, maintenance stops.`;
  confirmDialog(`Remove the setting on ${object.name}?`, warning, "Remove", async () => {
    await send("DELETE", "/maintenance", { body: { on: object.on }, target: object });
    await reload();
  });
}

/** @param {Api.Setting | null} setting */
function describe(setting) {
  if (!setting) {
    return muted("No setting reaches here, so maintenance runs only when it is asked for.");
  }
  const { on, keep, min_snapshots, orphans } = setting;
  const history = `It keeps snapshots for ${keep}, and at least ${min_snapshots} of them.`;
  return ["The setting on ", objectLink(on), ` counts. ${history} It ${orphans}s orphan files.`];
}

/**
 * The nearest setting, and for a manager the buttons.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
async function maintenanceSection(object, reload) {
  const { setting } = await get("/maintenance", { on: object.on });
  const isOwn = setting?.on.length === object.on.length;
  const buttons = [
    button("Maintain now", () => askToMaintain(object, reload)),
    button(isOwn ? "Change the setting" : "Keep healthy", () => askToSet(object, setting, reload)),
    isOwn && button("Remove the setting", () => askToRemove(object, reload)),
  ];
  const actions = object.may("MANAGE") && h("div", { class: "buttons" }, buttons);
  return section("Maintenance", h("p", {}, describe(setting)), actions);
}

/**
 * The tab of a table's health, or of the health of the tables in a container.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
export function healthTab(object, reload) {
  if (object.shared_by) {
    return empty("It comes through a share", h("p", {}, `${object.shared_by} looks after its files.`));
  }
  return Promise.all([
    object.kind === "table" ? tableFigures(object) : usageTable(object.on),
    maintenanceSection(object, reload),
    object.may("MANAGE") && jobTable(object.on, reload).then((jobs) => section("Jobs", jobs)),
  ]);
}
