// Who holds a privilege on an object, and why.

/** @import * as Api from "./types/api.js" */
/** @import { Columns } from "./tables.js" */

import { get, me } from "./api.js";
import { fill, h } from "./dom.js";
import { controlOf, dropdown } from "./forms.js";
import { restrictionTable } from "./restrictions.js";
import { ruleTable } from "./rules.js";
import { inPages, pagedTable, table } from "./tables.js";
import {
  badge,
  commaSeparated,
  deadline,
  empty,
  loading,
  mono,
  muted,
  notice,
  objectLink,
  principalLink,
} from "./widgets.js";

/**
 * A reason in words, without its subject, such as ` has a grant of viewer on main`.
 * @param {Api.Reason} reason
 */
function describeReason({ by, what, on }) {
  const phrases = {
    grant: [" has a grant of ", mono(what), " on "],
    ownership: [" owns "],
    operation: [" runs the open operation ", mono(what), ", which created "],
  };
  return [phrases[by], objectLink(on)];
}

/**
 * The words that say when a reason ends, if it does.
 * @param {Api.Reason} reason
 */
function describeExpiry({ expires_at }) {
  return expires_at && [" until ", deadline(expires_at)];
}

/**
 * Says whether a holder is an issuer's group, whose name is `group:ISSUER:NAME`.
 * @param {Api.Holder} holder
 */
function isIssuerGroup({ kind, principal }) {
  return kind === "group" && principal.split(":").length > 2;
}

/** @type {Columns<Api.Holder>} */
const HOLDER_COLUMNS = {
  Who: (holder) => [
    principalLink(holder.principal, holder.kind),
    holder.disabled && [" ", badge("disabled")],
    holder.restricted && [" ", badge("restricted")],
    isIssuerGroup(holder) && h("div", {}, muted("all whom the issuer puts in it")),
  ],
  Why: ({ principal, because }) =>
    because.map((reason) => {
      const group = reason.principal !== principal && ["is in ", principalLink(reason.principal), ", which"];
      return h("div", {}, group, describeReason(reason), because.length > 1 && describeExpiry(reason));
    }),
  Until: ({ disabled, expires_at }) => {
    if (disabled) {
      return muted("not now");
    }
    return expires_at ? deadline(expires_at) : muted("no end");
  },
};

/** @type {Columns<Api.ShareDetails>} */
const SHARE_COLUMNS = {
  "Other workspace": (share) => h("strong", {}, share.to),
  Why: (share) => ["the share ", share.name, share.on && [" of ", objectLink(share.on)]],
  Status: (share) => badge(share.status),
};

/**
 * The principals and the other workspaces that hold a privilege on an object.
 * @param {Api.ObjectPath} on
 * @param {string} privilege
 */
async function holderList(on, privilege) {
  const { holders, more, executors = [], shares } = await get("/holders", { on, privilege });
  const executorLinks = commaSeparated(executors.map((name) => principalLink(name)));
  return [
    await pagedTable(inPages(holders), HOLDER_COLUMNS, empty("No one")),
    more && h("p", { class: "muted" }, "These are the first 1,000. `icefront who-can` lists all."),
    executors.length > 0 && h("p", {}, "Only under an open operation, and none is open for it now: ", executorLinks),
    shares.length > 0 && table(shares, SHARE_COLUMNS),
  ];
}

/**
 * The section that lists who holds the privilege that the user picks.
 * @param {Api.ObjectPath} on
 * @param {Api.Privilege[]} privileges
 * @param {Api.Privilege} defaultPrivilege
 */
export function holdersSection(on, privileges, defaultPrivilege) {
  const results = h("div");
  const picker = dropdown("Who has", "privilege", privileges, defaultPrivilege);
  const show = () => {
    const region = loading(() => holderList(on, controlOf(picker).value));
    fill(results, region);
  };
  picker.addEventListener("change", show);
  show();
  const title = h("div", { class: "title" }, h("h2", {}, "Who can, and why"), picker);
  return h("section", { "aria-label": "Who can" }, title, results);
}

/**
 * Lists the groups of a user's issuer that hold a privilege. Only the user's own token says whether
 * it is in them, so the gateway's "no" about another user may not be the whole answer.
 * @param {Api.ObjectPath} on
 * @param {string} principal
 * @param {string} privilege
 */
async function issuerGroupsHolding(on, principal, privilege) {
  const issuer = principal.match(/^user:([^:]+):/)?.[1];
  if (!issuer || principal === me.name) {
    return [];
  }
  const { holders } = await get("/holders", { on, privilege });
  return holders
    .filter((holder) => holder.principal.startsWith(`group:${issuer}:`) && !holder.disabled)
    .map((holder) => holder.principal);
}

/**
 * A notice that says whether a principal has a privilege on an object, and why.
 * @param {Api.ObjectPath} on
 * @param {string} principal
 * @param {string} privilege
 * @param {string[]} groups The issuer's groups that the principal is taken to be in.
 */
export async function explanation(on, principal, privilege, groups = []) {
  const answer = await get("/explain", { on, principal, privilege, group: groups });
  const { allowed, disabled, needs_operation, because, missing, rules = [], restrictions = [] } = answer;
  const holdingGroups = allowed || disabled ? [] : await issuerGroupsHolding(on, principal, privilege);
  const possibleGroups = holdingGroups.filter((group) => !groups.includes(group));
  const verdict = possibleGroups.length
    ? `has ${privilege} only through its issuer's groups, if at all`
    : `${allowed ? "has" : "does not have"} ${privilege}`;
  const reasons = because.map((reason) =>
    h("li", {}, principalLink(reason.principal), describeReason(reason), describeExpiry(reason)),
  );
  const whyNot = missing
    ? ["It takes a grant of ", mono(privilege), " on ", objectLink(missing.on), ", or above."]
    : "A share is read-only.";
  return notice(
    allowed ? "good" : "info",
    `${principal} ${verdict}`,
    disabled && h("p", {}, "It is disabled, so none of its grants count."),
    possibleGroups.length > 0 && h("p", {}, "It does if it is in ", possibleGroups.join(" or "), "."),
    reasons.length > 0 && h("ul", {}, reasons),
    reasons.length === 0 && possibleGroups.length === 0 && h("p", {}, whyNot),
    rules.length > 0 && [
      h("p", {}, "These rules reach it:"),
      ruleTable(rules, { Binds: (rule) => (rule.binds ? "yes" : "no") }),
    ],
    restrictions.length > 0 && [
      h("p", {}, "These restrictions reach it. One that binds leaves a copy to read, and nothing to write:"),
      restrictionTable(restrictions, { Binds: ({ binds }) => (binds ? "yes" : "no") }),
    ],
    needs_operation &&
      h("p", {}, "It reads and writes only under an open operation, so this goes by those that are open now."),
  );
}
