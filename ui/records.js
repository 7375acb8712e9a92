// Dropped tables, the places that may still hold files, and unsettled commits.

/** @import * as Api from "./types/api.js" */
/** @import { Columns, Pager } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, managesWorkspace, send } from "./api.js";
import { h } from "./dom.js";
import { confirmDialog, field, formDialog } from "./forms.js";
import { operationLink } from "./operation.js";
import { dotted, navigate, objectHref } from "./paths.js";
import { inPages, newestFirst, pagedTable } from "./tables.js";
import {
  badge,
  button,
  empty,
  forManagers,
  formatCount,
  mono,
  muted,
  objectLink,
  section,
  snapshotId,
  time,
  toast,
} from "./widgets.js";

/** @param {Api.DroppedDataset} dropped */
function askToUndrop({ id, dataset, schema_is_gone, grants }) {
  const what = grants
    ? `It comes back with its ${grants === 1 ? "grant" : `${formatCount(grants)} grants`}.`
    : "It comes back with no grant of its own. If it was rebuilt, the new table keeps those that it had.";
  const note = [what, schema_is_gone && " Its schema is gone, so name one that exists."];
  const fields = [
    h("p", {}, note),
    field("Catalog", "catalog", { value: dataset[0] }),
    field("Schema", "schema", { value: dataset[1] }),
    field("Name", "name", { value: dataset[2] }),
  ];
  formDialog(`Undrop ${dotted(dataset)}`, fields, "Undrop", async ({ catalog, schema, name }) => {
    const to = [catalog, schema, name];
    const isOldPath = !schema_is_gone && to.every((part, index) => part === dataset[index].trim());
    const restored = await send("POST", "/dropped/{id}/undrop", { params: { id }, body: isOldPath ? {} : { to } });
    toast(`${dotted(restored.dataset)} is back.`);
    navigate(objectHref(restored.dataset));
  });
}

/**
 * @param {Api.RemainsEntry} remains
 * @param {Reload} reload
 */
function askToPurge({ id, object, locations }, reload) {
  const warning = `Every file in ${locations.join(", ")} is deleted. This cannot be undone.`;
  confirmDialog(`Purge the remains of ${dotted(object)}?`, warning, "Purge", async () => {
    // A purge that fails and leaves files has changed the list too.
    await send("DELETE", "/dropped/{id}", { params: { id } }).finally(reload);
    toast("Purged.");
  });
}

/**
 * @param {Api.RemainsEntry} remains
 * @param {Reload} reload
 */
function askToRelease({ id, object }, reload) {
  const warning = "The files stay, and whoever next makes a table or a volume there can read them.";
  confirmDialog(`Release the remains of ${dotted(object)}?`, warning, "Release", async () => {
    await send("POST", "/dropped/{id}/release", { params: { id } }).finally(reload);
    toast("Released. The files stay.");
  });
}

/**
 * The section of remains: the locations of what is gone for good, which stay claimed until they are
 * purged or released.
 * @param {Api.RemainsEntry[]} remains
 * @param {number} unlisted How many older ones there are.
 * @param {Reload} reload
 */
async function remainsSection(remains, unlisted, reload) {
  /** @type {Columns<Api.RemainsEntry>} */
  const columns = {
    Was: ({ object, left_by }) => [h("strong", {}, dotted(object)), h("div", {}, muted(left_by))],
    Locations: ({ locations }) => locations.map((location) => h("div", {}, mono(location))),
    Since: ({ since, dropped_by }) => [time(since), dropped_by && h("div", {}, muted(`by ${dropped_by}`))],
    Files: ({ purging, why }) => [purging ? "being deleted" : "may be there", why && h("div", {}, muted(why))],
    "#": (entry) =>
      h(
        "div",
        { class: "buttons" },
        button("Purge", () => askToPurge(entry, reload)),
        button("Release", () => askToRelease(entry, reload)),
      ),
  };
  const note = "These cannot come back. Their locations stay claimed, since they may still hold files.";
  return section(
    "Remains",
    h("p", { class: "muted" }, note),
    await pagedTable(inPages(remains), columns),
    unlisted > 0 && h("p", { class: "muted" }, `And ${formatCount(unlisted)} older ones.`),
  );
}

/**
 * The page of dropped datasets, the latest first, and of remains.
 * @param {Reload} reload
 */
export async function droppedPage(reload) {
  const { dropped, remains = [], more_remains = 0 } = await get("/dropped");
  dropped.sort((a, b) => b.dropped_at.localeCompare(a.dropped_at));
  /** @type {Columns<Api.DroppedDataset>} */
  const columns = {
    Name: (entry) => [
      h("strong", {}, dotted(entry.dataset)),
      entry.schema_is_gone && h("div", {}, muted("its schema is gone")),
    ],
    Kind: (entry) => entry.kind,
    "Dropped by": (entry) => entry.dropped_by,
    At: (entry) => time(entry.dropped_at),
    "Kept until": (entry) => time(entry.kept_until),
    "#": (entry) => button("Undrop", () => askToUndrop(entry)),
  };
  const none = empty("No dropped tables", h("p", {}, "Those that you manage wait here until their time is up."));
  return [
    await pagedTable(inPages(dropped), columns, none),
    remains.length > 0 && (await remainsSection(remains, more_remains, reload)),
  ];
}

/**
 * The page of commits that may or may not have landed.
 * @param {Reload} reload
 */
export async function unsettledPage(reload) {
  if (!managesWorkspace()) {
    return forManagers("The ledger is for managers");
  }
  /** @type {Columns<Api.Commit>} */
  const columns = {
    Table: (commit) => [
      commit.dataset ? objectLink(commit.dataset) : muted("gone"),
      h("div", { class: "muted" }, time(commit.created_at)),
    ],
    Change: (commit) => commit.change,
    Person: (commit) => commit.opener,
    Operation: (commit) => operationLink(commit.operation_id),
    Snapshots: (commit) => commit.snapshot_ids.map((id) => h("div", {}, snapshotId(id))),
    Status: (commit) => badge(commit.status),
  };
  /** @type {Pager<Api.Commit>} */
  const nextPage = newestFirst(async (page) => (await get("/ledger", { unsettled: true, ...page })).commits);
  const note =
    "A commit shows here until icefront knows whether it landed. Do not run its statement again before then.";
  return [
    h("p", { class: "muted" }, note),
    await pagedTable(nextPage, columns, empty("Every commit is settled")),
    button("Refresh", reload),
  ];
}
