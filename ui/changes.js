// An object's recent changes, and the webhooks that deliver them.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, me, send } from "./api.js";
import { h } from "./dom.js";
import { confirmDialog, field, formDialog } from "./forms.js";
import { operationLink } from "./operation.js";
import { dotted } from "./paths.js";
import { showSecret } from "./secrets.js";
import { table } from "./tables.js";
import { badge, button, buttonRow, empty, mono, muted, objectLink, snapshotId, time, toast } from "./widgets.js";

const MAX_CHANGES = 50;

/**
 * Opens the dialog that adds a webhook for an object's changes.
 * @param {CatalogObject} object
 */
function askToAddWebhook(object) {
  const { on, shared_by } = object;
  const title = `Post the changes of ${on.length ? dotted(on) : "the workspace"}`;
  const fields = [field("Name", "name"), field("Address", "url", { type: "url" })];
  formDialog(title, fields, "Add", async ({ name, url }) => {
    const { webhooks } = await get("/webhooks");
    if (webhooks.some((webhook) => webhook.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A webhook is named ${name} already. Choose another name.`);
    }
    const target = shared_by ? undefined : object;
    const { secret } = await send("PUT", "/webhooks/{name}", { params: { name }, body: { url, on }, target });
    if (!secret) {
      throw new Error(
        `You have just made a webhook named ${name} elsewhere. It has these settings now, and keeps its secret.`,
      );
    }
    showSecret(`The webhook ${name}`, { "Signing secret": secret });
  });
}

/**
 * The tab of an object's latest entries in the change feed.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
export async function changesTab(object, reload) {
  const { changes } = await get("/changes", { on: object.on, latest: true, limit: MAX_CHANGES });
  const isDataset = ["table", "view"].includes(object.kind);
  /** @type {Columns<Api.ChangeList["changes"][number]>} */
  const columns = {
    When: (change) => time(change.time),
    Change: (change) => [
      change.type,
      change.uncertain && [" ", badge("uncertain"), h("div", {}, muted("It may not have taken effect."))],
      change.from && h("div", {}, muted(`from ${dotted(change.from)}`)),
    ],
    ...(!isDataset && { Object: (change) => dotted(change.object) }),
    Person: (change) => change.principal,
    Operation: (change) => operationLink(change.operation),
    Refs: (change) => change.refs.join(", "),
    Snapshots: (change) => change.snapshot_ids.map((id) => h("div", {}, snapshotId(id))),
  };
  const none = empty("No recent changes", h("p", {}, "Seeing a table's changes takes TABLE_READ_DATA."));
  const buttons = [button("Refresh", reload), button("Add a webhook", () => askToAddWebhook(object))];
  return [
    changes.length ? table(changes.toReversed(), columns) : none,
    changes.length === MAX_CHANGES && h("p", { class: "muted" }, `These are the last ${MAX_CHANGES}.`),
    h("div", { class: "buttons" }, buttons),
  ];
}

/**
 * @param {Api.WebhookDetails} webhook
 * @param {Reload} reload
 */
function askToRemoveWebhook(webhook, reload) {
  const { name } = webhook;
  confirmDialog(`Remove the webhook ${name}?`, "What it has yet to deliver is not sent.", "Remove", async () => {
    await send("DELETE", "/webhooks/{name}", { params: { name }, target: webhook });
    toast(`Removed the webhook ${name}.`);
    reload();
  });
}

/**
 * @param {Api.WebhookDetails} webhook
 * @param {Reload} reload
 */
function askToChangeWebhook(webhook, reload) {
  const { name, on } = webhook;
  const fields = [
    h("p", {}, "It keeps its secret, and goes on from where it is."),
    field("Address", "url", { type: "url", value: webhook.url }),
  ];
  formDialog(`Change the webhook ${name}`, fields, "Save", async ({ url }) => {
    const { webhooks } = await get("/webhooks");
    if (!webhooks.some(({ id }) => id === webhook.id)) {
      throw new Error(`The webhook ${name} has been removed meanwhile.`);
    }
    await send("PUT", "/webhooks/{name}", { params: { name }, body: { url, on } });
    toast(`Changed the webhook ${name}.`);
    await reload();
  });
}

/**
 * @param {Api.WebhookDetails} webhook
 * @param {Reload} reload
 */
async function retry({ name }, reload) {
  await send("POST", "/webhooks/{name}/retry", { params: { name } });
  toast(`The webhook ${name} is tried again now.`);
  await reload();
}

/** @param {Api.WebhookDetails} webhook */
function stateCell({ failures, last_error, next_try_at, is_stopped }) {
  if (!failures) {
    return badge("ok");
  }
  return [
    badge(is_stopped ? "stopped" : "failing"),
    h("div", {}, muted(last_error)),
    next_try_at && h("div", {}, muted(["Next try: ", time(next_try_at)])),
  ];
}

/**
 * The page of webhooks, with the state of each one's deliveries.
 * @param {Reload} reload
 */
export async function webhooksPage(reload) {
  const { webhooks } = await get("/webhooks");
  /** @type {Columns<Api.WebhookDetails>} */
  const columns = {
    Name: (webhook) => [h("strong", {}, webhook.name), h("div", {}, mono(webhook.url))],
    Owner: (webhook) => webhook.owner,
    Watches: ({ on, is_object_missing }) => (is_object_missing ? [dotted(on), " ", badge("missing")] : objectLink(on)),
    "Last delivery": (webhook) => webhook.last_delivery && time(webhook.last_delivery),
    "Lag#": (webhook) => `${webhook.lag_seconds} s`,
    State: stateCell,
    "#": (webhook) =>
      buttonRow(
        webhook.failures > 0 && button("Retry now", () => retry(webhook, reload)),
        webhook.owner === me.name && button("Change", () => askToChangeWebhook(webhook, reload)),
        button("Remove", () => askToRemoveWebhook(webhook, reload)),
      ),
  };
  const none = empty("No webhooks", h("p", {}, "Add one on the Changes tab of a table or a schema."));
  return [webhooks.length ? table(webhooks, columns) : none, button("Refresh", reload)];
}
