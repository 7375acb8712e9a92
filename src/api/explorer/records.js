// Dropped tables, and unsettled commits.

import { get, managesWorkspace, send } from "./api.js";
import { h } from "./dom.js";
import { ask, field } from "./forms.js";
import { operationLink } from "./operation.js";
import { dotted, go, href } from "./paths.js";
import { inPages, newestFirst, pagedTable } from "./tables.js";
import { badge, button, empty, forManagers, link, muted, time, toast } from "./widgets.js";

function undrop({ id, dataset, schema_is_gone }) {
  const fields = ["Catalog", "Schema", "Name"].map((label, at) => field(label, at, { value: dataset[at] }));
  const note = `It comes back with its grants.${schema_is_gone ? " Its schema is gone, so name one that exists." : ""}`;
  ask(`Undrop ${dotted(dataset)}`, [h("p", {}, note), fields], "Undrop", async (names) => {
    const to = Object.values(names);
    const isSame = !schema_is_gone && to.every((name, at) => name === dataset[at].trim());
    const restored = await send("POST", `/dropped/${id}/undrop`, isSame ? {} : { to });
    toast(`${dotted(restored.dataset)} is back.`);
    go(href(restored.dataset));
  });
}

export async function droppedPage() {
  const { dropped } = await get("/dropped");
  dropped.sort((a, b) => b.dropped_at.localeCompare(a.dropped_at));
  const columns = {
    Name: (one) => [
      h("strong", {}, dotted(one.dataset)),
      one.schema_is_gone && h("div", {}, muted("its schema is gone")),
    ],
    Kind: (one) => one.kind,
    "Dropped by": (one) => one.dropped_by,
    At: (one) => time(one.dropped_at),
    "Kept until": (one) => time(one.kept_until),
    "#": (one) => button("Undrop", () => undrop(one)),
  };
  const none = empty("No dropped tables", h("p", {}, "Those that you manage wait here until their time is up."));
  return pagedTable(inPages(dropped), columns, none);
}

export async function unsettledPage(reload) {
  if (!managesWorkspace()) {
    return forManagers("The ledger is for managers");
  }
  const columns = {
    Table: (commit) => [
      commit.dataset ? link(commit.dataset) : muted("gone"),
      h("div", { class: "muted" }, time(commit.created_at)),
    ],
    Change: (commit) => commit.change,
    Person: (commit) => commit.opener,
    Operation: (commit) => operationLink(commit.operation_id),
    Snapshots: (commit) => commit.snapshot_ids.map((id) => h("div", {}, h("code", { class: "whole" }, id))),
    Status: (commit) => badge(commit.status),
  };
  return [
    h(
      "p",
      { class: "muted" },
      "A commit shows here until icefront knows whether it landed. Do not run its statement again before then.",
    ),
    await pagedTable(newestFirst("/ledger", "commits", { unsettled: true }), columns, empty("Every commit is settled")),
    button("Refresh", reload),
  ];
}
