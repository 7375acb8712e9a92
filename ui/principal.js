// One principal or group: its members, and all that it can reach.

/** @import * as Api from "./types/api.js" */
/** @import { Route } from "./paths.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, managesWorkspace, me, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { checkbox, confirmDialog, dropdown, field, form, formDialog, splitNames } from "./forms.js";
import { navigate } from "./paths.js";
import { describeKind, principalSuggestions } from "./people.js";
import { showCredentials } from "./secrets.js";
import { inPages, pagedTable } from "./tables.js";
import {
  badge,
  button,
  commaSeparated,
  deadline,
  empty,
  facts,
  forManagers,
  mono,
  muted,
  notice,
  objectLink,
  principalLink,
  section,
  time,
  toast,
} from "./widgets.js";

/**
 * The choices for how long an old secret still works after a rotation.
 * @type {Record<string, number>}
 */
const OVERLAP_SECONDS = { "no time": 0, "an hour": 3600, "a day": 86_400, "a week": 604_800 };

/**
 * The section that lists, adds and removes a local group's members.
 * @param {Api.PrincipalDetails} group
 * @param {string[]} members
 * @param {Reload} reload
 */
async function membersSection(group, members, reload) {
  const { name, member_ends = {} } = group;
  /** @type {(body: Api.GroupUpdate, message: string) => Promise<void>} */
  const update = async (body, message) => {
    await send("PATCH", "/groups/{name}", { params: { name }, body, target: group });
    toast(message);
    await reload();
  };
  /** @type {Columns<string>} */
  const columns = {
    Member: (member) => [
      principalLink(member),
      Object.hasOwn(member_ends, member) && [" until ", deadline(member_ends[member])],
    ],
    "#": (member) => {
      const remove = () => update({ remove: [member] }, `${member} has left ${name}.`);
      return button("Remove", remove, { "aria-label": `Remove ${member}` });
    },
  };
  const addForm = form(field("New member", "member", { list: "principals" }), "Add", ({ member }) =>
    update({ add: [member] }, `${member} is in ${name}.`),
  );
  return section("Members", await pagedTable(inPages(members), columns, empty("No members")), addForm);
}

/** @param {string} name */
function askToRotateSecret(name) {
  const overlapField = dropdown("The old one still works for", "overlap", Object.keys(OVERLAP_SECONDS), "an hour");
  formDialog(`New secret for ${name}`, overlapField, "Rotate", async ({ overlap }) => {
    const credentials = await send("POST", "/principals/{name}/secrets", {
      params: { name },
      body: { overlap_seconds: OVERLAP_SECONDS[overlap] },
    });
    showCredentials(name, credentials);
  });
}

/**
 * @param {Api.PrincipalDetails} principal
 * @param {Reload} reload
 */
function askAboutOperations(principal, reload) {
  const { name, require_operation } = principal;
  const label = "It reads and writes only under an open operation, as a shared engine should";
  formDialog(
    `Operations of ${name}`,
    checkbox(label, "required", { checked: require_operation }),
    "Save",
    async (values) => {
      const body = { require_operation: Boolean(values.required) };
      await send("PATCH", "/principals/{name}", { params: { name }, body, target: principal });
      await reload();
    },
  );
}

/** @param {Api.PrincipalDetails} group */
function askToDropGroup(group) {
  const { name } = group;
  confirmDialog(
    `Drop ${name}?`,
    "Its members lose all that it was granted, and no rule or restriction excepts them through it any more. This cannot be undone.",
    "Drop",
    async () => {
      await send("DELETE", "/groups/{name}", { params: { name }, target: group });
      toast(`Dropped ${name}.`);
      navigate("#/people");
    },
  );
}

/**
 * The buttons for what a manager may do to a principal.
 * @param {Api.PrincipalDetails} principal
 * @param {Reload} reload
 */
function actionButtons(principal, reload) {
  const { name, kind } = principal;
  /** @param {boolean} disabled */
  const setDisabled = async (disabled) => {
    await send("PATCH", "/principals/{name}", { params: { name }, body: { disabled }, target: principal });
    toast(`${name} is ${disabled ? "disabled" : "enabled"}.`);
    await reload();
  };
  const warning =
    kind === "group"
      ? "Its grants cease to count for its members."
      : "Its tokens are refused at once. Its grants are kept.";
  const askToDisable = () => confirmDialog(`Disable ${name}?`, warning, "Disable", () => setDisabled(true));
  return h(
    "div",
    { class: "buttons" },
    kind === "service" && button("Rotate secret", () => askToRotateSecret(name)),
    kind === "service" && name !== me.name && button("Operations", () => askAboutOperations(principal, reload)),
    principal.disabled && button("Enable", () => setDisabled(false)),
    !principal.disabled && name !== me.name && button("Disable", askToDisable),
    principal.members && button("Drop", () => askToDropGroup(principal)),
  );
}

/**
 * The objects that a principal can reach, each with the reason.
 * @param {Api.Reach} principal
 */
async function reachTable({ name, kind, reaches, more, disabled, groups, seen_at }) {
  /** @type {Columns<Api.Reach["reaches"][number]>} */
  const columns = {
    Object: ({ on, kind }) => objectLink(on, kind),
    As: ({ by, what }) => (by === "ownership" ? "owner" : mono(what)),
    Through: ({ principal }) => (principal === name ? muted("itself") : principalLink(principal)),
    Until: ({ expires_at }) => (expires_at ? deadline(expires_at) : muted("no end")),
  };
  const lacksGroups = kind === "user" && !groups.some((group) => group.split(":").length > 2);
  const none = empty(
    lacksGroups ? "Nothing by itself" : "Nothing",
    h("p", {}, lacksGroups && "Its issuer's groups are not known. ", "Grant to it on the Grants tab of an object."),
  );
  return [
    disabled && notice("info", "It is disabled, so none of this counts now."),
    seen_at && h("p", { class: "muted" }, "This goes by the groups in its token of about ", time(seen_at), "."),
    await pagedTable(inPages(reaches), columns, none),
    reaches.length > 0 &&
      h("p", { class: "muted" }, "Each reaches all that is in its object.", more && " These are the first 1,000."),
  ];
}

/**
 * The page of a principal or a group.
 * @param {Reload} reload
 * @param {Route} route
 */
export async function principalPage(reload, route) {
  const [name] = route.on;
  if (!managesWorkspace()) {
    return [h("h1", {}, name), forManagers("Principals and groups are for managers")];
  }
  const [principal, suggestions] = await Promise.all([get("/principals/{name}", { name }), principalSuggestions()]);
  const reach = h("div", { class: "region" }, await reachTable(principal));
  const groupsField = field("If in the issuer's groups", "groups", {
    required: false,
    list: "principals",
    placeholder: "group:issuer:name, …",
  });
  const groupsForm = form(groupsField, "Show", async ({ groups }) => {
    const inGroups = await get("/principals/{name}", { name, group: splitNames(groups) });
    fill(reach, await reachTable(inGroups));
  });
  const groupLinks = principal.groups.map((group) => principalLink(group));
  const auditHref = `#/audit?${new URLSearchParams({ principal: principal.name })}`;
  return [
    h(
      "div",
      { class: "title" },
      h("h1", {}, icon(principal.kind), principal.name),
      badge(describeKind(principal)),
      principal.disabled && badge("disabled"),
      actionButtons(principal, reload),
    ),
    facts({
      "Client id": mono(principal.client_id),
      "Reads and writes": principal.require_operation && "only under an open operation",
      "In the groups": groupLinks.length > 0 && commaSeparated(groupLinks),
      Audit: principal.kind !== "group" && h("a", { href: auditHref }, "What it has done"),
    }),
    principal.members && (await membersSection(principal, principal.members, reload)),
    section("What it can reach", principal.kind === "user" && groupsForm, reach),
    suggestions,
  ];
}
