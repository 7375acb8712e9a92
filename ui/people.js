// The workspace's principals and groups.

/** @import * as Api from "./types/api.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, managesWorkspace, send } from "./api.js";
import { fill, h } from "./dom.js";
import { checkbox, controlOf, field, formDialog, splitNames } from "./forms.js";
import { navigate, principalHref } from "./paths.js";
import { showCredentials } from "./secrets.js";
import { inPages, pagedTable } from "./tables.js";
import { badge, button, empty, forManagers, formatCount, principalLink, time } from "./widgets.js";

/**
 * The names that a field with `list="principals"` suggests. Only a manager of the workspace gets
 * any.
 */
export async function principalSuggestions() {
  const principals = managesWorkspace() ? (await get("/principals")).principals : [];
  const options = principals.map(({ name }) => h("option", { value: name }));
  return h("datalist", { id: "principals" }, options);
}

/** @param {Reload} reload */
function askToCreatePrincipal(reload) {
  const fields = [
    h("p", {}, "For a job or an engine. People sign in through their issuer, and need none."),
    field("Name", "name"),
    checkbox("It reads and writes only under an open operation, as a shared engine should", "require_operation"),
  ];
  formDialog("New service principal", fields, "Create", async ({ name, require_operation }) => {
    const credentials = await send("POST", "/principals", {
      body: { name, require_operation: Boolean(require_operation) },
    });
    showCredentials(name, credentials);
    await reload();
  });
}

function askToCreateGroup() {
  const fields = [
    field("Name", "name"),
    field("Members", "members", {
      required: false,
      list: "principals",
      placeholder: "etl, user:corp:ann, group:corp:staff",
    }),
  ];
  formDialog("New group", fields, "Create", async ({ name, members }) => {
    const fullName = `group:${name.replace(/^group:/, "")}`;
    const { groups } = await get("/groups");
    if (groups.some((group) => group.name.toLowerCase() === fullName.toLowerCase())) {
      throw new Error(`${fullName} exists already. Open it to change its members.`);
    }
    const group = await send("PUT", "/groups/{name}", { params: { name }, body: { members: splitNames(members) } });
    navigate(principalHref(group.name));
  });
}

/**
 * Says in words what kind of principal this is.
 * @param {Api.PrincipalDetails} principal
 */
export function describeKind({ kind, members }) {
  return { service: "service principal", user: "user", group: members ? "local group" : "issuer's group" }[kind];
}

/** @type {Columns<Api.PrincipalDetails>} */
const PRINCIPAL_COLUMNS = {
  Name: ({ name, kind, disabled }) => [principalLink(name, kind), disabled && [" ", badge("disabled")]],
  Kind: describeKind,
  "Members#": (principal) => formatCount(principal.members?.length),
  "Known since": (principal) => time(principal.created_at),
};

/** The page of all principals and groups. */
export async function peoplePage() {
  if (!managesWorkspace()) {
    return forManagers("Principals and groups are for managers");
  }
  const list = h("div");
  const suggestions = h("div", { hidden: true });
  const filter = field("Filter", "filter", { required: false, type: "search" });
  /** @type {Api.PrincipalDetails[]} */
  let principals = [];
  const draw = async () => {
    const text = controlOf(filter).value.trim().toLowerCase();
    const matching = principals.filter(({ name }) => name.toLowerCase().includes(text));
    fill(list, await pagedTable(inPages(matching), PRINCIPAL_COLUMNS, empty("No match")));
  };
  const load = async () => {
    principals = (await get("/principals")).principals;
    fill(suggestions, await principalSuggestions());
    await draw();
  };
  filter.addEventListener("input", draw);
  await load();
  const buttons = h(
    "div",
    { class: "buttons" },
    button("New service principal", () => askToCreatePrincipal(load)),
    button("New group", askToCreateGroup),
  );
  const note = "An issuer's users and groups show here once they are granted to, put in a group, or own something.";
  return [h("div", { class: "title" }, filter, buttons), list, h("p", { class: "muted" }, note), suggestions];
}
