// Who may do what to an object, and why.

import { get, managesWorkspace, me, send } from "./api.js";
import { fill, h } from "./dom.js";
import { choice, confirm, field, form, splitNames } from "./forms.js";
import { explanation, holdersSection } from "./holders.js";
import { command, dotted, href } from "./paths.js";
import { principalNames } from "./people.js";
import { inPages, pagedTable, table } from "./tables.js";
import {
  button,
  clock,
  code,
  deadline,
  empty,
  link,
  loading,
  mono,
  muted,
  notice,
  section,
  time,
  toast,
  who,
} from "./widgets.js";

const MINUTES = { m: 1, h: 60, d: 24 * 60, w: 7 * 24 * 60 };
const ROLES = ["viewer", "editor", "admin"];
/** Only a manager of the workspace may grant these. */
const OF_WORKSPACE = ["admin", "TABLE_REGISTER"];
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

/** A shared table is granted on through its schema. */
function grantedOn({ on, kind, shared_by }) {
  return shared_by && kind === "table" ? on.slice(0, -1) : on;
}

/** Tells the caller which grant it lacks, and whom to ask. */
export function askFor(object, privilege, purpose) {
  const whom = object.owner ? ["its owner, ", h("strong", {}, object.owner), ", or a manager"] : "a manager";
  const line = command("grant", me.name, privilege, dotted(grantedOn(object)));
  return notice("info", `${purpose}, you need ${privilege}`, h("p", {}, "Ask ", whom, " to run:"), code(line));
}

function ownPrivileges(object, why) {
  const note =
    grantedOn(object) === object.on
      ? "Seeing and changing others' grants takes MANAGE."
      : ["A share is granted on ", h("a", { href: href(grantedOn(object), "grants") }, "as a whole schema"), "."];
  const held = table(object.privileges, {
    Privilege: mono,
    "#": (privilege) => button("Why can I?", () => why(me.name, privilege)),
  });
  return [
    object.privileges.length ? held : empty("No privileges here", h("p", {}, "You see it because of something in it.")),
    h("p", { class: "muted" }, note),
  ];
}

/** When a grant ends that lasts for a text such as `7d`. With no text, it has no end. */
function endAfter(text) {
  const [, amount, unit] = text.match(/^(\d+) *(m|h|d|w)(?:in|inutes?|ours?|ays?|eeks?)?$/) ?? [];
  const end = new Date(Date.now() + amount * MINUTES[unit] * 60_000);
  if (text && !(end.getUTCFullYear() <= 9999)) {
    throw new Error("Write how long it lasts as 30m, 12h, 7d or 2w, or leave that empty.");
  }
  return text ? end.toISOString() : undefined;
}

function grantList(object, grants, reload) {
  const isOwn = (grant) => grant.on.length === object.on.length;
  const revoke = (grant) =>
    confirm(
      `Revoke ${grant.privilege} from ${grant.principal}?`,
      `On the ${object.kind} ${object.name}.`,
      "Revoke",
      async () => {
        await send("DELETE", "/grants", grant, object);
        toast(`Revoked ${grant.privilege} from ${grant.principal}.`);
        reload();
      },
    );
  const columns = {
    Principal: (grant) => [who(grant.principal), grant.warning && h("div", { class: "doubt" }, grant.warning)],
    "Role or privilege": (grant) => mono(grant.privilege),
    "Granted on": (grant) => (isOwn(grant) ? muted(`this ${object.kind}`) : link(grant.on)),
    Ends: (grant) => grant.expires_at && deadline(grant.expires_at),
    "Given by": (grant) => grant.granted_by && [grant.granted_by, h("div", { class: "muted" }, time(grant.granted_at))],
    "#": (grant) => isOwn(grant) && button("Revoke", () => revoke(grant)),
  };
  return pagedTable(inPages(grants), columns, empty("No grants"));
}

function grantForm(object, reload) {
  const { on } = object;
  const give = async ({ principal, privilege, duration }) => {
    await send("POST", "/grants", { on, principal, privilege, expires_at: endAfter(duration) }, object);
    const isIt = (one) =>
      one.on.length === on.length &&
      one.privilege === privilege &&
      one.principal.toLowerCase() === principal.toLowerCase();
    // It ends no later than the giver's own MANAGE, whatever was asked for.
    const { warning, expires_at } = (await get("/grants", { on })).grants.find(isIt) ?? {};
    const until = expires_at ? ` until ${clock(expires_at)}` : "";
    toast(
      warning ? `The grant is stored, but ${warning}.` : `Granted ${privilege} to ${principal}${until}.`,
      warning ? "warn" : "good",
    );
    await reload();
  };
  const fields = [
    field("To", "principal", { list: "principals" }),
    choice(
      "Role or privilege",
      "privilege",
      [...ROLES, ...PRIVILEGES].filter((one) => managesWorkspace() || !OF_WORKSPACE.includes(one)),
    ),
    field("For", "duration", { required: false, placeholder: "no end, or 30m, 12h, 7d" }),
  ];
  return form(fields, "Grant", give);
}

export async function grantsTab(object, reload) {
  const { on } = object;
  const answer = h("div", { "aria-live": "polite" });
  const why = (...question) => {
    fill(
      answer,
      loading(() => explanation(on, ...question)),
    );
    answer.scrollIntoView({ block: "nearest" });
  };
  if (!object.may("MANAGE")) {
    return [ownPrivileges(object, why), answer];
  }
  const [{ grants }, names] = await Promise.all([get("/grants", { on }), principalNames()]);
  const usual = ["credential", "location"].includes(object.kind) ? "BROWSE" : "TABLE_READ_DATA";
  const question = [
    field("Who", "principal", { list: "principals" }),
    field("In the issuer's groups", "groups", {
      required: false,
      list: "principals",
      placeholder: "group:issuer:name, …",
    }),
    choice("Privilege", "privilege", PRIVILEGES, usual),
  ];
  return [
    names,
    holdersSection(object, PRIVILEGES, usual),
    h(
      "section",
      { "aria-label": "Grants" },
      h("h2", {}, "Grants"),
      await grantList(object, grants, reload),
      grantForm(object, reload),
    ),
    section(
      "Can they?",
      form(question, "Explain", (asked) => why(asked.principal, asked.privilege, splitNames(asked.groups))),
      answer,
    ),
  ];
}
