// The workspace's principals and groups.

import { get, managesWorkspace, send } from "./api.js";
import { fill, h } from "./dom.js";
import { ask, checkbox, field, splitNames } from "./forms.js";
import { go, principalHref } from "./paths.js";
import { showCredentials } from "./secrets.js";
import { inPages, pagedTable } from "./tables.js";
import { badge, button, count, empty, forManagers, time, who } from "./widgets.js";

/** What a field with `list="principals"` suggests. Only a manager of the workspace may list them. */
export async function principalNames() {
  const { principals } = managesWorkspace() ? await get("/principals") : { principals: [] };
  return h(
    "datalist",
    { id: "principals" },
    principals.map(({ name }) => h("option", { value: name })),
  );
}

function newPrincipal(done) {
  const fields = [
    h("p", {}, "For a job or an engine. People sign in through their issuer, and need none."),
    field("Name", "name"),
    checkbox("It reads and writes only under an open operation, as a shared engine should", "require_operation"),
  ];
  ask("New service principal", fields, "Create", async ({ name, require_operation }) => {
    const credentials = await send("POST", "/principals", { name, require_operation: Boolean(require_operation) });
    showCredentials(name, credentials);
    await done();
  });
}

function newGroup() {
  const members = field("Members", "members", {
    required: false,
    list: "principals",
    placeholder: "etl, user:corp:ann, group:corp:staff",
  });
  ask("New group", [field("Name", "name"), members], "Create", async ({ name, members }) => {
    const full = `group:${name.replace(/^group:/, "")}`;
    if ((await get("/groups")).groups.some((group) => group.name.toLowerCase() === full.toLowerCase())) {
      throw new Error(`${full} exists already. Open it to change its members.`);
    }
    const group = await send("PUT", `/groups/${encodeURIComponent(name)}`, { members: splitNames(members) });
    go(principalHref(group.name));
  });
}

export function kindOf({ kind, members }) {
  return { service: "service principal", user: "user", group: members ? "local group" : "issuer's group" }[kind];
}

export async function peoplePage() {
  if (!managesWorkspace()) {
    return forManagers("Principals and groups are for managers");
  }
  const list = h("div");
  const names = h("div", { hidden: true });
  const filter = field("Filter", "filter", { required: false, type: "search" });
  const columns = {
    Name: (one) => [who(one.name, one.kind), one.disabled && [" ", badge("disabled")]],
    Kind: kindOf,
    "Members#": (one) => count(one.members?.length),
    "Known since": (one) => time(one.created_at),
  };
  let all;
  const draw = async () => {
    const shown = all.filter((one) => one.name.toLowerCase().includes(filter.control.value.trim().toLowerCase()));
    fill(list, await pagedTable(inPages(shown), columns, empty("No match")));
  };
  const load = async () => {
    all = (await get("/principals")).principals;
    fill(names, await principalNames());
    await draw();
  };
  filter.addEventListener("input", draw);
  await load();
  const buttons = h(
    "div",
    { class: "buttons" },
    button("New service principal", () => newPrincipal(load)),
    button("New group", newGroup),
  );
  const note = "An issuer's users and groups show here once they are granted to, put in a group, or own something.";
  return [h("div", { class: "title" }, filter, buttons), list, h("p", { class: "muted" }, note), names];
}
