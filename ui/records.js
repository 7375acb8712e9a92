// Dropped tables, the places that may still hold files, and unsettled commits.

import { get, managesWorkspace, send } from "./api.js";
import { h } from "./dom.js";
import { ask, confirm, field } from "./forms.js";
import { operationLink } from "./operation.js";
import { dotted, go, href } from "./paths.js";
import { inPages, newestFirst, pagedTable } from "./tables.js";
import { badge, button, count, empty, forManagers, link, mono, muted, section, time, toast } from "./widgets.js";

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

/** The locations of what is gone for good, which stay claimed until a manager purges or releases them. */
async function remainsSection(remains, more, reload) {
  const act = (one, label, warning, request, said) =>
    button(label, () =>
      confirm(`${label} the remains of ${dotted(one.object)}?`, warning, label, async () => {
        // A purge that leaves files has changed the list too.
        await request().finally(reload);
        toast(said);
      }),
    );
  const purge = (one) =>
    act(
      one,
      "Purge",
      `Every file in ${one.locations.join(", ")} is deleted. This cannot be undone.`,
      () => send("DELETE", `/dropped/${one.id}`),
      "Purged.",
    );
  const release = (one) =>
    act(
      one,
      "Release",
      "The files stay, and whoever next makes a table or a volume there can read them.",
      () => send("POST", `/dropped/${one.id}/release`, {}),
      "Released. The files stay.",
    );
  const columns = {
    Was: (one) => [h("strong", {}, dotted(one.object)), h("div", {}, muted(one.left_by))],
    Locations: (one) => one.locations.map((location) => h("div", {}, mono(location))),
    Since: (one) => [time(one.since), one.dropped_by && h("div", {}, muted(`by ${one.dropped_by}`))],
    Files: (one) => [one.purging ? "being deleted" : "may be there", one.why && h("div", {}, muted(one.why))],
    "#": (one) => h("div", { class: "buttons" }, purge(one), release(one)),
  };
  return section(
    "Remains",
    h(
      "p",
      { class: "muted" },
      "These cannot come back. Their locations stay claimed, since they may still hold files.",
    ),
    await pagedTable(inPages(remains), columns),
    more > 0 && h("p", { class: "muted" }, `And ${count(more)} older ones.`),
  );
}

export async function droppedPage(reload) {
  const { dropped, remains, more_remains } = await get("/dropped");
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
  return [
    await pagedTable(inPages(dropped), columns, none),
    remains.length > 0 && (await remainsSection(remains, more_remains, reload)),
  ];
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
