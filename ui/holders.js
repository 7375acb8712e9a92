// Who holds a privilege on an object, and why.

import { get, me } from "./api.js";
import { fill, h } from "./dom.js";
import { choice } from "./forms.js";
import { ruleTable } from "./rules.js";
import { inPages, pagedTable, table } from "./tables.js";
import { badge, deadline, empty, link, loading, mono, muted, notice, who } from "./widgets.js";

/** Such as `group:team has a grant of viewer on main`. */
function reason({ by, principal, what, on }, holder) {
  const words = {
    grant: [" has a grant of ", mono(what), " on "],
    ownership: [" owns "],
    operation: [" runs the open operation ", mono(what), ", which created "],
  };
  const subject = holder && holder !== principal ? ["is in ", who(principal), ", which"] : !holder && who(principal);
  return [subject, words[by], link(on)];
}

const until = ({ expires_at }) => expires_at && [" until ", deadline(expires_at)];

const isIssuersGroup = ({ kind, principal }) => kind === "group" && principal.split(":").length > 2;

async function holders(on, privilege) {
  const { holders, more, executors, shares } = await get("/holders", { on, privilege });
  const columns = {
    Who: (one) => [
      who(one.principal, one.kind),
      one.disabled && [" ", badge("disabled")],
      isIssuersGroup(one) && h("div", {}, muted("all whom the issuer puts in it")),
    ],
    Why: (one) =>
      one.because.map((why) => h("div", {}, reason(why, one.principal), one.because.length > 1 && until(why))),
    Until: (one) => (one.disabled ? muted("not now") : one.expires_at ? deadline(one.expires_at) : muted("no end")),
  };
  const ofShares = {
    "Other workspace": (share) => h("strong", {}, share.to),
    Why: (share) => ["the share ", share.name, " of ", link(share.on)],
    Status: (share) => badge(share.status),
  };
  return [
    await pagedTable(inPages(holders), columns, empty("No one")),
    more && h("p", { class: "muted" }, "These are the first 1,000. `icefront who-can` lists all."),
    executors.length > 0 &&
      h(
        "p",
        {},
        "Only under an open operation, and none is open for it now: ",
        executors.map((name, at) => [at > 0 && ", ", who(name)]),
      ),
    shares.length > 0 && table(shares, ofShares),
  ];
}

export function holdersSection({ on }, privileges, first) {
  const [answer, chosen] = [h("div"), choice("Who has", "privilege", privileges, first)];
  const show = () =>
    fill(
      answer,
      loading(() => holders(on, chosen.control.value)),
    );
  chosen.addEventListener("change", show);
  show();
  return h(
    "section",
    { "aria-label": "Who can" },
    h("div", { class: "title" }, h("h2", {}, "Who can, and why"), chosen),
    answer,
  );
}

/** `groups` are its issuer's groups that it is taken to be in. */
export async function explanation(on, principal, privilege, groups = []) {
  const { allowed, disabled, needs_operation, because, missing, rules } = await get("/explain", {
    on,
    principal,
    privilege,
    group: groups,
  });
  const otherwise = missing
    ? ["It takes a grant of ", mono(privilege), " on ", link(missing.on), ", or above."]
    : "A share is read-only.";
  // Only a user's token names its issuer's groups, so "no" may not be the whole answer.
  const prefix = principal.replace(/^user:([^:]+):.*/s, "group:$1:");
  const mayBeInGroups = !allowed && !disabled && prefix !== principal && principal !== me.name;
  const others = mayBeInGroups ? (await get("/holders", { on, privilege })).holders : [];
  const ways = others.filter(
    (one) => one.principal.startsWith(prefix) && !one.disabled && !groups.includes(one.principal),
  );
  const verdict = ways.length
    ? `has ${privilege} only through its issuer's groups, if at all`
    : `${allowed ? "has" : "does not have"} ${privilege}`;
  return notice(
    allowed ? "good" : "info",
    `${principal} ${verdict}`,
    disabled && h("p", {}, "It is disabled, so none of its grants count."),
    ways.length > 0 && h("p", {}, "It does if it is in ", ways.map((one) => one.principal).join(" or "), "."),
    because.length
      ? h(
          "ul",
          {},
          because.map((why) => h("li", {}, reason(why), until(why))),
        )
      : !ways.length && h("p", {}, otherwise),
    rules.length > 0 && [
      h("p", {}, "These rules reach it:"),
      ruleTable(rules, { Binds: (rule) => (rule.binds ? "yes" : "no") }),
    ],
    needs_operation &&
      h("p", {}, "It reads and writes only under an open operation, so this goes by those that are open now."),
  );
}
