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
import {
  badge,
  button,
  buttonRow,
  commaSeparated,
  empty,
  forManagers,
  formatCount,
  principalLink,
  section,
  time,
} from "./widgets.js";

/**
 * The names that a field with `list="principals"` suggests. Only a manager of the workspace gets
 * any.
 */
export async function principalSuggestions() {
  const listed = managesWorkspace() ? await get("/principals") : undefined;
  const principals = [...(listed?.principals ?? []), ...(listed?.through_groups ?? [])];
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

/** @type {Columns<Api.SeenUser>} */
const SEEN_COLUMNS = {
  Name: ({ name }) => principalLink(name, "user"),
  Through: ({ groups }) => commaSeparated(groups.map((group) => principalLink(group))),
  "Last seen": ({ seen_at }) => time(seen_at),
};

/**
 * The page of all principals and groups.
 * @param {Reload} reload
 */
export async function peoplePage(reload) {
  if (!managesWorkspace()) {
    return forManagers("Principals and groups are for managers");
  }
  const { principals, through_groups = [] } = await get("/principals");
  const list = h("div", { class: "region" });
  const filter = field("Filter", "filter", { required: false, type: "search" });
  const draw = async () => {
    const text = controlOf(filter).value.trim().toLowerCase();
    /** @param {{ name: string }} one */
    const matches = ({ name }) => name.toLowerCase().includes(text);
    const seen = through_groups.filter(matches);
    fill(
      list,
      await pagedTable(inPages(principals.filter(matches)), PRINCIPAL_COLUMNS, !seen.length && empty("No match")),
      seen.length > 0 && section("Through their issuer's groups", await pagedTable(inPages(seen), SEEN_COLUMNS)),
    );
  };
  filter.addEventListener("input", draw);
  await draw();
  const buttons = buttonRow(
    button("New service principal", () => askToCreatePrincipal(reload)),
    button("New group", askToCreateGroup),
  );
  const note =
    "An issuer's users and groups show here once they are granted to, put in a group, or own something. " +
    "So does a user who has signed in as a member of such a group.";
  const title = h("div", { class: "title" }, filter, buttons);
  return [title, list, h("p", { class: "muted" }, note), await principalSuggestions()];
}
