// An object's recent changes, and the webhooks that deliver them.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { ask, confirm, field } from "./forms.js";
import { operationLink } from "./operation.js";
import { dotted } from "./paths.js";
import { showSecret } from "./secrets.js";
import { table } from "./tables.js";
import { badge, button, empty, link, mono, muted, time, toast } from "./widgets.js";

const SHOWN = 50;

function addWebhook(object) {
  const { on, shared_by } = object;
  const fields = [field("Name", "name"), field("Address", "url", { type: "url" })];
  ask(`Post the changes of ${on.length ? dotted(on) : "the workspace"}`, fields, "Add", async ({ name, url }) => {
    const { webhooks } = await get("/webhooks");
    if (webhooks.some((webhook) => webhook.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A webhook is named ${name} already. Choose another name.`);
    }
    const { secret } = await send(
      "PUT",
      `/webhooks/${encodeURIComponent(name)}`,
      { url, on },
      shared_by ? undefined : object,
    );
    if (!secret) {
      throw new Error(
        `You have just made a webhook named ${name} elsewhere. It has these settings now, and keeps its secret.`,
      );
    }
    showSecret(`The webhook ${name}`, { "Signing secret": secret });
  });
}

export async function changesTab(object, reload) {
  const { on, kind } = object;
  const { changes } = await get("/changes", { on, latest: true, limit: SHOWN });
  const columns = {
    When: (change) => time(change.time),
    Change: (change) => [
      change.type,
      change.uncertain && [" ", badge("uncertain"), h("div", {}, muted("It may not have taken effect."))],
      change.from && h("div", {}, muted(`from ${dotted(change.from)}`)),
    ],
    ...(["table", "view"].includes(kind) ? {} : { Object: (change) => dotted(change.object) }),
    Person: (change) => change.principal,
    Operation: (change) => operationLink(change.operation),
    Refs: (change) => change.refs.join(", "),
    Snapshots: (change) => change.snapshot_ids.map((id) => h("div", {}, h("code", { class: "whole" }, id))),
  };
  const none = empty("No recent changes", h("p", {}, "Seeing a table's changes takes TABLE_READ_DATA."));
  return [
    changes.length ? table(changes.reverse(), columns) : none,
    changes.length === SHOWN && h("p", { class: "muted" }, `These are the last ${SHOWN}.`),
    h(
      "div",
      { class: "buttons" },
      button("Refresh", reload),
      button("Add a webhook", () => addWebhook(object)),
    ),
  ];
}

export async function webhooksPage(reload) {
  const { webhooks } = await get("/webhooks");
  const remove = ({ id, name }) =>
    confirm(`Remove the webhook ${name}?`, "What it has yet to deliver is not sent.", "Remove", async () => {
      await send("DELETE", `/webhooks/${encodeURIComponent(name)}`, undefined, { id });
      toast(`Removed the webhook ${name}.`);
      reload();
    });
  const columns = {
    Name: (webhook) => [h("strong", {}, webhook.name), h("div", {}, mono(webhook.url))],
    Owner: (webhook) => webhook.owner,
    Watches: (webhook) => link(webhook.on),
    "Last delivery": (webhook) => webhook.last_delivery && time(webhook.last_delivery),
    "Lag#": (webhook) => `${webhook.lag_seconds} s`,
    State: ({ failures, last_error }) => [
      badge(failures ? "failing" : "ok"),
      failures > 0 && h("div", {}, muted(last_error)),
    ],
    "#": (webhook) => button("Remove", () => remove(webhook)),
  };
  const none = empty("No webhooks", h("p", {}, "Add one on the Changes tab of a table or a schema."));
  return [webhooks.length ? table(webhooks, columns) : none, button("Refresh", reload)];
}
