// Shares received and offered.

import { get, me, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { dotted, go, href } from "./paths.js";
import { treeChanged } from "./tree.js";
import { ask, badge, button, confirm, empty, field, link, muted, section, table, time, toast } from "./widgets.js";

export function offerShare({ on, name }) {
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
    await send("POST", "/shares", { on, ...offer });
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
    treeChanged();
  });
}

function end(verb, { id, name, to, on }, reload) {
  const here = on ? `The schema ${dotted(on)} goes, with its grants.` : "Only a new offer brings it back.";
  confirm(`${verb} ${name}?`, to ? `${to} can no longer read it.` : here, verb, async () => {
    await send("DELETE", `/shares/${id}`);
    toast("The share has ended.");
    reload();
    treeChanged();
  });
}

export async function sharesPage(reload) {
  const { offered, received } = await get("/shares");
  const manages = me.privileges.includes("MANAGE");
  const columns = (side, key, place, actions) => ({
    Name: (share) => h("strong", {}, share.name),
    [side]: (share) => share[key],
    [place]: (share) => share.on && link(share.on),
    Status: (share) => badge(share.status),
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
  ];
}

/** For the side bar. It stays empty if there are none; the page of shares is where a failure shows. */
export function sharesReceived() {
  const list = h("nav", { class: "results", "aria-label": "Shares received" });
  const entry = (share) =>
    h(
      "a",
      { href: share.on ? href(share.on) : "#/shares" },
      icon("share"),
      h("span", {}, share.name, muted(`from ${share.from}`)),
      !share.on && badge("offered"),
    );
  get("/shares").then(
    ({ received }) => received.length && fill(list, h("h2", {}, "Shares received"), received.map(entry)),
    () => list.remove(),
  );
  return list;
}
