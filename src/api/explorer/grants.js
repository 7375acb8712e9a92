// Who may do what to an object, and why.

import { get, me, send } from "./api.js";
import { fill, h } from "./dom.js";
import { command, dotted, href } from "./paths.js";
import { ruleTable } from "./rules.js";
import {
  button,
  choice,
  code,
  confirm,
  empty,
  field,
  form,
  link,
  loading,
  mono,
  muted,
  notice,
  section,
  table,
  time,
  toast,
} from "./widgets.js";

const ROLES = ["viewer", "editor", "admin"];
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

function reason({ by, principal, what, on }) {
  const words = {
    grant: [principal, " has a grant of ", mono(what), " on "],
    ownership: [principal, " owns "],
    operation: [principal, " runs the open operation ", mono(what), ", which created "],
  };
  return h("li", {}, words[by], link(on));
}

async function explanation(on, principal, privilege) {
  const { allowed, disabled, needs_operation, because, missing, rules } = await get("/explain", {
    on,
    principal,
    privilege,
  });
  const otherwise = missing
    ? ["It takes a grant of ", mono(privilege), " on ", link(missing.on), ", or above."]
    : "A share is read-only.";
  return notice(
    allowed ? "good" : "info",
    `${principal} ${allowed ? "has" : "does not have"} ${privilege}`,
    disabled && h("p", {}, "It is disabled, so none of its grants count."),
    because.length ? h("ul", {}, because.map(reason)) : h("p", {}, otherwise),
    rules.length > 0 && [
      h("p", {}, "These rules reach it:"),
      ruleTable(rules, { Binds: (rule) => (rule.binds ? "yes" : "no") }),
    ],
    allowed && needs_operation && h("p", {}, "It changes things only under an open operation."),
    !allowed &&
      principal !== me.name &&
      principal.startsWith("user:") &&
      h("p", {}, "Its groups are not counted: only its token names them."),
  );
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

export async function grantsTab(object, reload) {
  const { on } = object;
  const answer = h("div", { "aria-live": "polite" });
  const why = (principal, privilege) => {
    fill(
      answer,
      loading(() => explanation(on, principal, privilege)),
    );
    answer.scrollIntoView({ block: "nearest" });
  };
  if (!object.may("MANAGE")) {
    return [ownPrivileges(object, why), answer];
  }
  const known = me.privileges.includes("MANAGE") ? get("/principals") : { principals: [] };
  const [{ grants }, { principals }] = await Promise.all([get("/grants", { on }), known]);
  const revoke = (grant) =>
    confirm(
      `Revoke ${grant.privilege} from ${grant.principal}?`,
      `On the ${object.kind} ${object.name}.`,
      "Revoke",
      async () => {
        await send("DELETE", "/grants", grant);
        toast(`Revoked ${grant.privilege} from ${grant.principal}.`);
        reload();
      },
    );
  const give = async (grant) => {
    await send("POST", "/grants", { ...grant, on });
    toast(`Granted ${grant.privilege} to ${grant.principal}.`);
    await reload();
  };
  const list = table(grants, {
    Principal: (grant) => h("strong", {}, grant.principal),
    "Role or privilege": (grant) => mono(grant.privilege),
    "Granted on": (grant) => (grant.on.length === on.length ? muted(`this ${object.kind}`) : link(grant.on)),
    "Given by": (grant) => grant.granted_by && [grant.granted_by, h("div", { class: "muted" }, time(grant.granted_at))],
    "#": (grant) => [
      grant.on.length === on.length && button("Revoke", () => revoke(grant)),
      button("Why can they?", () =>
        why(grant.principal, ROLES.includes(grant.privilege) ? "TABLE_READ_DATA" : grant.privilege),
      ),
    ],
  });
  const who = (label) => field(label, "principal", { list: "principals" });
  return [
    h(
      "datalist",
      { id: "principals" },
      principals.map(({ name }) => h("option", { value: name })),
    ),
    grants.length ? list : empty("No grants"),
    object.owner &&
      h("p", { class: "muted" }, `${object.owner} owns it, and so has every privilege on it but TABLE_REGISTER.`),
    answer,
    section(
      "Grant",
      form([who("To"), choice("Role or privilege", "privilege", [...ROLES, ...PRIVILEGES])], "Grant", give),
    ),
    section(
      "Can they?",
      form([who("Who"), choice("Privilege", "privilege", PRIVILEGES, "TABLE_READ_DATA")], "Explain", (asked) =>
        why(asked.principal, asked.privilege),
      ),
    ),
  ];
}
