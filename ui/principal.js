// One principal or group: its members, and all that it can reach.

import { get, managesWorkspace, me, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { ask, choice, confirm, field, form, splitNames } from "./forms.js";
import { go } from "./paths.js";
import { kindOf, principalNames } from "./people.js";
import { showCredentials } from "./secrets.js";
import { inPages, pagedTable } from "./tables.js";
import {
  badge,
  button,
  deadline,
  empty,
  facts,
  forManagers,
  link,
  mono,
  muted,
  notice,
  section,
  toast,
  who,
} from "./widgets.js";

const OVERLAPS = { "no time": 0, "an hour": 3600, "a day": 86_400, "a week": 604_800 };

function members(group, reload) {
  const { name, members, member_ends = {} } = group;
  const change = async (update, said) => {
    await send("PATCH", `/groups/${encodeURIComponent(name)}`, update, group);
    toast(said);
    await reload();
  };
  const columns = {
    Member: (member) => [who(member), Object.hasOwn(member_ends, member) && [" until ", deadline(member_ends[member])]],
    "#": (member) =>
      button("Remove", () => change({ remove: [member] }, `${member} has left ${name}.`), {
        "aria-label": `Remove ${member}`,
      }),
  };
  const add = form([field("New member", "member", { list: "principals" })], "Add", ({ member }) =>
    change({ add: [member] }, `${member} is in ${name}.`),
  );
  return pagedTable(inPages(members), columns, empty("No members")).then((list) => section("Members", list, add));
}

function actions(one, reload) {
  const { name, kind, disabled } = one;
  const path = `/principals/${encodeURIComponent(name)}`;
  const setDisabled = async (disabled) => {
    await send("PATCH", path, { disabled }, one);
    toast(`${name} is ${disabled ? "disabled" : "enabled"}.`);
    await reload();
  };
  const effect =
    kind === "group"
      ? "Its grants cease to count for its members."
      : "Its tokens are refused at once. Its grants are kept.";
  const rotate = () =>
    ask(
      `New secret for ${name}`,
      choice("The old one still works for", "overlap", Object.keys(OVERLAPS), "an hour"),
      "Rotate",
      async ({ overlap }) => {
        showCredentials(name, await send("POST", `${path}/secrets`, { overlap_seconds: OVERLAPS[overlap] }));
      },
    );
  const drop = () =>
    confirm(`Drop ${name}?`, "Its grants go with it. This cannot be undone.", "Drop", async () => {
      await send("DELETE", `/groups/${encodeURIComponent(name)}`, undefined, one);
      toast(`Dropped ${name}.`);
      go("#/people");
    });
  return h(
    "div",
    { class: "buttons" },
    kind === "service" && button("Rotate secret", rotate),
    disabled
      ? button("Enable", () => setDisabled(false))
      : name !== me.name &&
          button("Disable", () => confirm(`Disable ${name}?`, effect, "Disable", () => setDisabled(true))),
    one.members && button("Drop", drop),
  );
}

async function reach({ name, reaches, more, disabled }) {
  const columns = {
    Object: (one) => link(one.on, one.kind),
    As: (one) => (one.by === "ownership" ? "owner" : mono(one.what)),
    Through: (one) => (one.principal === name ? muted("itself") : who(one.principal)),
    Until: (one) => (one.expires_at ? deadline(one.expires_at) : muted("no end")),
  };
  return [
    disabled && notice("info", "It is disabled, so none of this counts now."),
    await pagedTable(
      inPages(reaches),
      columns,
      empty("Nothing", h("p", {}, "Grant to it on the Grants tab of an object.")),
    ),
    reaches.length > 0 &&
      h("p", { class: "muted" }, "Each reaches all that is in its object.", more && " These are the first 1,000."),
  ];
}

export async function principalPage(reload, [name]) {
  if (!managesWorkspace()) {
    return [h("h1", {}, name), forManagers("Principals and groups are for managers")];
  }
  const path = `/principals/${encodeURIComponent(name)}`;
  const [one, names] = await Promise.all([get(path), principalNames()]);
  const reached = h("div", { class: "region" }, await reach(one));
  const groups = field("If in the issuer's groups", "groups", {
    required: false,
    list: "principals",
    placeholder: "group:issuer:name, …",
  });
  const assume = async ({ groups }) => fill(reached, await reach(await get(path, { group: splitNames(groups) })));
  return [
    h(
      "div",
      { class: "title" },
      h("h1", {}, icon(one.kind), one.name),
      badge(kindOf(one)),
      one.disabled && badge("disabled"),
      actions(one, reload),
    ),
    facts({
      "Client id": mono(one.client_id),
      "Reads and writes": one.require_operation && "only under an open operation",
      "In the groups": one.groups.length > 0 && one.groups.map((group, at) => [at > 0 && ", ", who(group)]),
      Audit:
        one.kind !== "group" &&
        h("a", { href: `#/audit?${new URLSearchParams({ principal: one.name })}` }, "What it has done"),
    }),
    one.members && (await members(one, reload)),
    section("What it can reach", one.kind === "user" && form([groups], "Show", assume), reached),
    names,
  ];
}
