// Shares received and offered.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, managesWorkspace, send } from "./api.js";
import { h, icon } from "./dom.js";
import { confirmDialog, field, formDialog } from "./forms.js";
import { dotted, navigate, objectHref } from "./paths.js";
import { table } from "./tables.js";
import { badge, button, empty, muted, objectLink, section, time, toast } from "./widgets.js";

/**
 * Opens the dialog that offers a table or a schema to another workspace.
 * @param {CatalogObject} object
 */
export function askToShare(object) {
  const { on } = object;
  const fields = [
    h(
      "p",
      {},
      "Its manager can then accept it, read-only. Check the spelling: icefront does not say whether a workspace exists.",
    ),
    field("To the workspace", "to"),
    field("Under the name", "name", { value: object.name }),
  ];
  formDialog(`Share ${dotted(on)}`, fields, "Offer", async ({ to, name }) => {
    await send("POST", "/shares", { body: { on, to, name }, target: object });
    navigate("#/shares");
  });
}

/** @param {Api.ShareDetails} share */
function askToAccept({ id, name }) {
  const fields = [
    h("p", {}, "It becomes a read-only schema. Whoever can read that catalog can read it."),
    field("In the catalog", "catalog", { value: "main" }),
    field("As the schema", "schema", { value: name }),
  ];
  formDialog(`Accept ${name}`, fields, "Accept", async ({ catalog, schema }) => {
    await send("POST", "/shares/{id}/accept", { params: { id }, body: { as: [catalog, schema] } });
    navigate(objectHref([catalog, schema]));
  });
}

/**
 * Says what the end of a share takes away.
 * @param {Api.ShareDetails} share
 */
function endWarning({ to, on }) {
  if (to) {
    return `${to} no longer gets ${on ? dotted(on) : "it"} by this share. Any other share of it stays.`;
  }
  return on ? `The schema ${dotted(on)} goes, with its grants.` : "Only a new offer brings it back.";
}

/**
 * The button that ends a share, after asking.
 * @param {"Decline" | "Withdraw"} verb
 * @param {Api.ShareDetails} share
 * @param {Reload} reload
 */
function endButton(verb, share, reload) {
  const { id, name, to } = share;
  const title = to ? `${verb} ${name} from ${to}?` : `${verb} ${name}?`;
  const end = async () => {
    // What the dialog said of an offer is not true of a share that is in use.
    const params = { id, only_if_offered: share.status === "offered" };
    await send("DELETE", "/shares/{id}", { params }).finally(reload);
    toast("The share has ended.");
  };
  return button(verb, () => confirmDialog(title, endWarning(share), verb, end));
}

/** @param {Api.ShareDetails} share */
function nameCell({ name }) {
  return h("strong", {}, name);
}

/**
 * A share's object in this workspace. An offered table that is missing has no page to link to.
 * @param {Api.ShareDetails} share
 */
function objectCell({ on, to, lacks_table }) {
  return on && (lacks_table && to ? dotted(on) : objectLink(on));
}

/** @param {Api.ShareDetails} share */
function statusCell({ status, lacks_table }) {
  return lacks_table
    ? [badge("no table"), h("div", {}, muted(`${status}, but its table is dropped or not made yet`))]
    : badge(status);
}

/** @type {Columns<Api.EndedShareDetails>} */
const ENDED_COLUMNS = {
  Name: nameCell,
  With: (share) => (share.to ? `to ${share.to}` : `from ${share.from}`),
  Object: (share) => share.on && dotted(share.on),
  How: (share) => badge(share.how),
  Ended: (share) => time(share.ended_at),
};

/**
 * The page of the shares that were received, that were offered, and that have ended.
 * @param {Reload} reload
 */
export async function sharesPage(reload) {
  const { offered, received, ended = [] } = await get("/shares");
  const isManager = managesWorkspace();
  /** @type {Columns<Api.ShareDetails>} */
  const receivedColumns = {
    Name: nameCell,
    From: (share) => share.from,
    Schema: objectCell,
    Status: statusCell,
    Offered: (share) => time(share.created_at),
    "#": (share) =>
      isManager && [
        share.status === "offered" && button("Accept", () => askToAccept(share), { class: "primary" }),
        endButton("Decline", share, reload),
      ],
  };
  /** @type {Columns<Api.ShareDetails>} */
  const offeredColumns = {
    Name: nameCell,
    To: (share) => share.to,
    Object: objectCell,
    Status: statusCell,
    Offered: (share) => time(share.created_at),
    "#": (share) => endButton("Withdraw", share, reload),
  };
  const noneReceived = empty("None", h("p", {}, "What other workspaces offer to this one shows here."));
  const noneOffered = empty("None", h("p", {}, "Open a table or a schema, and choose Share."));
  return [
    section("Shares received", received.length ? table(received, receivedColumns) : noneReceived),
    isManager && section("Shares offered", offered.length ? table(offered, offeredColumns) : noneOffered),
    ended.length > 0 && section("Shares that have ended", table(ended, ENDED_COLUMNS)),
  ];
}

/**
 * The sidebar's links to the shares received. Two may have one name, so each shows its schema too.
 */
export async function receivedShareLinks() {
  const { received } = await get("/shares");
  const links = received.map(({ on, name, from, lacks_table }) =>
    h(
      "a",
      { href: on ? objectHref(on) : "#/shares" },
      icon("share"),
      h("span", {}, name, muted(on ? `from ${from}, as ${dotted(on)}` : `from ${from}`)),
      lacks_table ? badge("no table") : !on && badge("offered"),
    ),
  );
  return [links.length > 0 && h("h2", {}, "Shares received"), links];
}
