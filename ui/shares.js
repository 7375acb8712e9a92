// Shares received and offered.

import { get, managesWorkspace, send } from "./api.js";
import { h, icon } from "./dom.js";
import { ask, confirm, field } from "./forms.js";
import { dotted, go, href } from "./paths.js";
import { table } from "./tables.js";
import { badge, button, empty, link, muted, section, time, toast } from "./widgets.js";

export function offerShare(object) {
  const { on, name } = object;
  const fields = [
    h(
      "p",
      {},
      "Its manager can then accept it, read-only. Check the spelling: icefront does not say whether a workspace exists.",
    ),
    field("To the workspace", "to"),
    field("Under the name", "name", { value: name }),
  ];
  ask(`Share ${dotted(on)}`, fields, "Offer", async (offer) => {
    await send("POST", "/shares", { on, ...offer }, object);
    go("#/shares");
  });
}

function accept({ id, name }) {
  const fields = [
    h("p", {}, "It becomes a read-only schema. Whoever can read that catalog can read it."),
    field("In the catalog", "catalog", { value: "main" }),
    field("As the schema", "schema", { value: name }),
  ];
  ask(`Accept ${name}`, fields, "Accept", async ({ catalog, schema }) => {
    await send("POST", `/shares/${id}/accept`, { as: [catalog, schema] });
    go(href([catalog, schema]));
  });
}

function end(verb, { id, name, to, on }, reload) {
  const here = on ? `The schema ${dotted(on)} goes, with its grants.` : "Only a new offer brings it back.";
  confirm(
    `${verb} ${name}${to ? ` from ${to}` : ""}?`,
    to ? `${to} no longer gets ${on ? dotted(on) : "it"} by this share. Any other share of it stays.` : here,
    verb,
    async () => {
      await send("DELETE", `/shares/${id}`);
      toast("The share has ended.");
      reload();
    },
  );
}

const ENDED = {
  Name: (share) => h("strong", {}, share.name),
  With: (share) => (share.to ? `to ${share.to}` : `from ${share.from}`),
  Object: (share) => share.on && dotted(share.on),
  How: (share) => badge(share.how),
  Ended: (share) => time(share.ended_at),
};

export async function sharesPage(reload) {
  const { offered, received, ended } = await get("/shares");
  const manages = managesWorkspace();
  const columns = (side, key, place, actions) => ({
    Name: (share) => h("strong", {}, share.name),
    [side]: (share) => share[key],
    [place]: (share) => share.on && (share.lacks_table && share.to ? dotted(share.on) : link(share.on)),
    Status: (share) =>
      share.lacks_table
        ? [badge("no table"), h("div", {}, muted(`${share.status}, but its table is dropped or not made yet`))]
        : badge(share.status),
    Offered: (share) => time(share.created_at),
    "#": (share) => manages && actions(share),
  });
  const ending = (verb) => (share) => button(verb, () => end(verb, share, reload));
  const answers = (share) => [
    share.status === "offered" && button("Accept", () => accept(share), { class: "primary" }),
    ending("Decline")(share),
  ];
  const noneReceived = empty("None", h("p", {}, "What other workspaces offer to this one shows here."));
  const noneOffered = empty("None", h("p", {}, "Open a table or a schema, and choose Share."));
  return [
    section(
      "Shares received",
      received.length ? table(received, columns("From", "from", "Schema", answers)) : noneReceived,
    ),
    manages &&
      section(
        "Shares offered",
        offered.length ? table(offered, columns("To", "to", "Object", ending("Withdraw"))) : noneOffered,
      ),
    ended.length > 0 && section("Shares that have ended", table(ended, ENDED)),
  ];
}

/** For the sidebar. Two may have one name, so each has its schema too. */
export async function receivedLinks() {
  const { received } = await get("/shares");
  const entry = ({ on, name, from, lacks_table }) =>
    h(
      "a",
      { href: on ? href(on) : "#/shares" },
      icon("share"),
      h("span", {}, name, muted(on ? `from ${from}, as ${dotted(on)}` : `from ${from}`)),
      lacks_table ? badge("no table") : !on && badge("offered"),
    );
  return [received.length > 0 && h("h2", {}, "Shares received"), received.map(entry)];
}
