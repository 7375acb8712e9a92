// The records of what happened: access events, dropped tables and unsettled commits.

import { get, me, send } from "./api.js";
import { h } from "./dom.js";
import { operationLink } from "./operation.js";
import { dotted, go, href } from "./paths.js";
import { treeChanged } from "./tree.js";
import { ask, badge, button, count, empty, field, link, mono, muted, pagedTable, time, toast } from "./widgets.js";

const PAGE = 50;

function pages(path, key, query) {
  return async (last) => {
    const rows = (await get(path, { ...query, before: last?.id, limit: PAGE }))[key];
    return { rows, more: rows.length >= PAGE };
  };
}

function forManagers(title, of) {
  return empty(title, h("p", {}, `It takes MANAGE on the ${of}.`));
}

function changeLine({ what, privilege, principal, rule, old, new: next }) {
  const words = [what.replaceAll("_", " "), privilege, principal, rule, old, old && next && "→", next];
  return h("div", { class: "muted" }, words.filter(Boolean).join(" "));
}

export function accessTab({ on, kind, may, shared_by }) {
  if (!may("MANAGE")) {
    return shared_by && kind === "table"
      ? empty("Reads of a share are in the workspace's own events")
      : forManagers("Recent access is for managers", kind);
  }
  const columns = {
    When: (event) => time(event.at),
    Who: (event) => [event.principal, event.on_behalf_of && muted(` for ${event.on_behalf_of}`)],
    Action: (event) => [event.action.replaceAll("_", " "), event.changes.map(changeLine)],
    ...(on.length ? {} : { Object: (event) => event.object && dotted(event.object) }),
    Privilege: (event) => mono(event.privilege),
    Outcome: (event) => [badge(event.outcome), event.effect && [" ", badge(event.effect)]],
    "Times#": (event) => count(event.count),
  };
  const none = empty("No access yet", h("p", {}, "An event shows about a second after it happens."));
  return pagedTable(pages("/access-events", "events", { on }), columns, none);
}

function undrop({ id, dataset }) {
  const fields = ["Catalog", "Schema", "Name"].map((label, at) => field(label, at, { value: dataset[at] }));
  ask(`Undrop ${dotted(dataset)}`, [h("p", {}, "It comes back with its grants."), fields], "Undrop", async (names) => {
    const to = Object.values(names);
    const isSame = to.every((name, at) => name === dataset[at].trim());
    const restored = await send("POST", `/dropped/${id}/undrop`, isSame ? {} : { to });
    toast(`${dotted(restored.dataset)} is back.`);
    go(href(restored.dataset));
    treeChanged();
  });
}

export async function droppedPage() {
  const { dropped } = await get("/dropped");
  dropped.sort((a, b) => b.dropped_at.localeCompare(a.dropped_at));
  const next = (last) => {
    const from = dropped.indexOf(last) + 1;
    return { rows: dropped.slice(from, from + PAGE), more: from + PAGE < dropped.length };
  };
  const columns = {
    Name: (one) => h("strong", {}, dotted(one.dataset)),
    Kind: (one) => one.kind,
    "Dropped by": (one) => one.dropped_by,
    At: (one) => time(one.dropped_at),
    "Kept until": (one) => time(one.kept_until),
    "#": (one) => button("Undrop", () => undrop(one)),
  };
  return pagedTable(
    next,
    columns,
    empty("No dropped tables", h("p", {}, "Those that you manage wait here until their time is up.")),
  );
}

export async function unsettledPage(reload) {
  if (!me.privileges.includes("MANAGE")) {
    return forManagers("The ledger is for managers", "workspace");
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
    await pagedTable(pages("/ledger", "commits", { unsettled: true }), columns, empty("Every commit is settled")),
    button("Refresh", reload),
  ];
}
