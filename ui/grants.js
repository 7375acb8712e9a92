// The Grants tab: who may do what to an object, and the forms that change and explain that.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { FormValues } from "./forms.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, managesWorkspace, me, send } from "./api.js";
import { fill, h } from "./dom.js";
import { confirmDialog, dropdown, durationField, expiryAfter, field, form, formDialog, splitNames } from "./forms.js";
import { explanation, holdersSection } from "./holders.js";
import { command, dotted, objectHref } from "./paths.js";
import { principalSuggestions } from "./people.js";
import { inPages, pagedTable, table } from "./tables.js";
import {
  button,
  buttonRow,
  codeBlock,
  deadline,
  empty,
  formatTime,
  loading,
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
 * A function that shows why a principal has a privilege on the tab's object, or why not.
 * @typedef {(principal: string, privilege: string, groups?: string[]) => void} Explain
 */

const ROLES = ["viewer", "editor", "admin"];
/** The roles and privileges that only a manager of the workspace may grant. */
const RESTRICTED = ["admin", "TABLE_REGISTER"];
/** @type {Api.Privilege[]} */
const PRIVILEGES = [
  "BROWSE",
  "TABLE_READ_DATA",
  "TABLE_WRITE_DATA",
  "TABLE_WRITE_PROPERTIES",
  "TABLE_CREATE",
  "TABLE_DROP",
  "TABLE_REGISTER",
  "NAMESPACE_CREATE",
  "MANAGE",
];

/**
 * Returns where the grants for an object go: on itself, or for a shared table, on its schema.
 * @param {CatalogObject} object
 */
function grantPath({ on, kind, shared_by }) {
  return shared_by && kind === "table" ? on.slice(0, -1) : on;
}

/**
 * A notice that tells the caller which grant it lacks, and whom to ask.
 * @param {CatalogObject} object
 * @param {Api.Privilege} privilege
 * @param {string} purpose The start of the title, such as "To read it".
 */
export function missingGrantNotice(object, privilege, purpose) {
  const whom = object.owner ? ["its owner, ", h("strong", {}, object.owner), ", or a manager"] : "a manager";
  const grant = command("grant", me.name, privilege, dotted(grantPath(object)));
  return notice("info", `${purpose}, you need ${privilege}`, h("p", {}, "Ask ", whom, " to run:"), codeBlock(grant));
}

/**
 * The caller's own privileges, which are all that someone without `MANAGE` sees.
 * @param {CatalogObject} object
 * @param {Explain} explain
 */
function ownPrivileges(object, explain) {
  const path = grantPath(object);
  const note =
    path.length === object.on.length
      ? "Seeing and changing others' grants takes MANAGE."
      : ["A share is granted on ", h("a", { href: objectHref(path, "grants") }, "as a whole schema"), "."];
  const held = table(object.privileges, {
    Privilege: mono,
    "#": (privilege) => button("Why can I?", () => explain(me.name, privilege)),
  });
  return [
    object.privileges.length ? held : empty("No privileges here", h("p", {}, "You see it because of something in it.")),
    h("p", { class: "muted" }, note),
  ];
}

/**
 * @param {CatalogObject} object
 * @param {Api.NamedGrant} grant
 * @param {Reload} reload
 */
function askToRevoke(object, grant, reload) {
  const title = `Revoke ${grant.privilege} from ${grant.principal}?`;
  confirmDialog(
    title,
    `On the ${object.kind} ${object.name}${["workspace", "catalog", "schema"].includes(object.kind) ? ", and on all that is in it" : ""}.`,
    "Revoke",
    async () => {
      await send("DELETE", "/grants", { body: grant, target: object });
      toast(`Revoked ${grant.privilege} from ${grant.principal}.`);
      reload();
    },
  );
}

/**
 * A table of the grants that reach an object. Only those on the object itself can be revoked here.
 * @param {CatalogObject} object
 * @param {Api.NamedGrant[]} grants
 * @param {Reload} reload
 */
function grantTable(object, grants, reload) {
  /** @param {Api.NamedGrant} grant */
  const isDirect = (grant) => grant.on.length === object.on.length;
  /** @type {Columns<Api.NamedGrant>} */
  const columns = {
    Principal: ({ principal, warning }) => [
      principalLink(principal),
      warning && h("div", { class: "grant-warning" }, warning),
    ],
    "Role or privilege": (grant) => mono(grant.privilege),
    "Granted on": (grant) => (isDirect(grant) ? muted(`this ${object.kind}`) : objectLink(grant.on)),
    Ends: (grant) => grant.expires_at && deadline(grant.expires_at),
    "Given by": ({ granted_by, granted_at }) =>
      granted_by && [granted_by, granted_at && h("div", { class: "muted" }, time(granted_at))],
    "#": (grant) =>
      isDirect(grant) &&
      buttonRow(
        button("Set the end", () => askToChangeEnd(object, grant, reload)),
        button("Revoke", () => askToRevoke(object, grant, reload)),
      ),
  };
  return pagedTable(inPages(grants), columns, empty("No grants"));
}

/**
 * Gives a grant, or gives it another end, and says what was stored.
 * @param {CatalogObject} object
 * @param {FormValues} values
 */
async function give(object, { principal, privilege, duration }) {
  const { on } = object;
  const expires_at = expiryAfter(duration);
  await send("POST", "/grants", { body: { on, principal, privilege, expires_at }, target: object });
  // The stored grant ends no later than the giver's own MANAGE, whatever was asked for.
  const listed = await get("/grants", { on }).catch(() => undefined);
  const stored = listed?.grants.find(
    (grant) =>
      grant.on.length === on.length &&
      grant.privilege === privilege &&
      grant.principal.toLowerCase() === principal.toLowerCase(),
  );
  if (stored?.warning) {
    toast(`The grant is stored, but ${stored.warning}.`, "warn");
  } else {
    const until = stored?.expires_at ? ` until ${formatTime(stored.expires_at)}` : "";
    toast(`Granted ${privilege} to ${principal}${until}.`);
  }
}

/**
 * @param {CatalogObject} object
 * @param {Api.NamedGrant} grant
 * @param {Reload} reload
 */
function askToChangeEnd(object, { principal, privilege }, reload) {
  formDialog(
    `The end of ${principal}'s ${privilege}`,
    durationField("From now, it lasts"),
    "Save",
    async ({ duration }) => {
      await give(object, { principal, privilege, duration });
      await reload();
    },
  );
}

/**
 * The form that gives a grant on an object.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
function grantForm(object, reload) {
  /** @param {FormValues} values */
  const submit = async (values) => {
    await give(object, values);
    await reload();
  };
  const roles = object.kind === "workspace" ? [...ROLES, "policy-reader"] : ROLES;
  const grantable = [...roles, ...PRIVILEGES].filter((name) => managesWorkspace() || !RESTRICTED.includes(name));
  const fields = [
    field("To", "principal", { list: "principals" }),
    dropdown("Role or privilege", "privilege", grantable),
    durationField("For"),
  ];
  return form(fields, "Grant", submit);
}

/**
 * The form that asks whether a principal has a privilege.
 * @param {Api.Privilege} defaultPrivilege
 * @param {Explain} explain
 */
function explainForm(defaultPrivilege, explain) {
  const fields = [
    field("Who", "principal", { list: "principals" }),
    field("In the issuer's groups", "groups", {
      required: false,
      list: "principals",
      placeholder: "group:issuer:name, …",
    }),
    dropdown("Privilege", "privilege", PRIVILEGES, defaultPrivilege),
  ];
  return form(fields, "Explain", ({ principal, privilege, groups }) =>
    explain(principal, privilege, splitNames(groups)),
  );
}

/**
 * The tab of an object's grants.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
export async function grantsTab(object, reload) {
  const { on } = object;
  const answer = h("div", { "aria-live": "polite" });
  /** @type {Explain} */
  const explain = (principal, privilege, groups) => {
    const region = loading(() => explanation(on, principal, privilege, groups));
    fill(answer, region);
    answer.scrollIntoView({ block: "nearest" });
  };
  if (!object.may("MANAGE")) {
    return [ownPrivileges(object, explain), answer];
  }
  const [{ grants }, suggestions] = await Promise.all([get("/grants", { on }), principalSuggestions()]);
  const defaultPrivilege = ["credential", "location"].includes(object.kind) ? "BROWSE" : "TABLE_READ_DATA";
  return [
    suggestions,
    holdersSection(on, PRIVILEGES, defaultPrivilege),
    h(
      "section",
      { "aria-label": "Grants" },
      h("h2", {}, "Grants"),
      await grantTable(object, grants, reload),
      grantForm(object, reload),
    ),
    section("Can they?", explainForm(defaultPrivilege, explain), answer),
  ];
}
