// Access events: an object's recent ones, and the whole audit with its filters and its export.

import { managesWorkspace, me } from "./api.js";
import { fill, h } from "./dom.js";
import { checkbox, choice, field, form, valuesOf } from "./forms.js";
import { dotted, undotted } from "./paths.js";
import { principalNames } from "./people.js";
import { newestFirst, pagedTable } from "./tables.js";
import { badge, button, count, empty, forManagers, link, loading, muted, time, toast } from "./widgets.js";

const MOST_EXPORTED = 200_000;
const EXPORTED = [
  "id",
  "at",
  "principal",
  "on_behalf_of",
  "action",
  "object",
  "object_id",
  "privilege",
  "outcome",
  "effect",
  "changes",
  "count",
  "operation_id",
  "request_id",
];

function inWords({ what, privilege, principal, rule, old, new: next }) {
  return [what.replaceAll("_", " "), privilege, principal, rule, old, old && next && "→", next]
    .filter(Boolean)
    .join(" ");
}

function objectName({ object, former_name }) {
  return object ? dotted(object) : former_name;
}

function objectCell(event) {
  if (!event.object) {
    return [event.former_name, " ", badge("gone")];
  }
  return event.object_id ? link(event.object) : objectName(event);
}

function actionCell({ action, count: times, changes }) {
  const words = action.replaceAll("_", " ");
  const detail = (change) => inWords(change.what === action ? { ...change, what: "" } : change);
  return [
    words,
    times > 1 && muted(` × ${count(times)}`),
    changes.map((one) => h("div", { class: "muted" }, detail(one))),
  ];
}

function events(query, showsObject) {
  const columns = {
    When: (event) => time(event.at),
    Who: (event) => [event.principal, event.on_behalf_of && muted(` for ${event.on_behalf_of}`)],
    Action: actionCell,
    ...(showsObject && { Object: objectCell }),
    Outcome: (event) => [
      badge(event.outcome),
      event.effect && [" ", badge(event.effect)],
      h("div", { class: "muted" }, event.privilege),
    ],
  };
  const none = empty(
    "No events",
    h(
      "p",
      {},
      query.principal && `Is ${query.principal} spelt right? `,
      "An event shows about a second after it happens.",
    ),
  );
  return pagedTable(newestFirst("/access-events", "events", query), columns, none);
}

export async function accessTab({ on, kind, may, shared_by }) {
  if (!may("MANAGE")) {
    return shared_by && kind === "table"
      ? empty("Reads of a share are in its schema's events")
      : forManagers("Recent access is for managers", kind);
  }
  const below = ["workspace", "catalog", "schema"].includes(kind);
  const whole = h("a", { href: `#/audit?${new URLSearchParams({ on: dotted(on) })}` }, "the audit");
  return [
    await events({ on, below, without_browsing: true }, below),
    h(
      "p",
      { class: "muted" },
      "Browsing, such as this page's own, is left out. It is in ",
      whole,
      ", with filters and export.",
    ),
  ];
}

/** A spreadsheet would run a cell that begins like a formula. */
function csvCell(value) {
  const text = String(value ?? "");
  return `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function asCsv(all) {
  const flat = (event) => ({ ...event, object: objectName(event), changes: event.changes.map(inWords).join("; ") });
  const lines = [EXPORTED, ...all.map(flat).map((event) => EXPORTED.map((key) => event[key]))];
  // With a BOM, Excel reads it as UTF-8.
  return `\ufeff${lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")}`;
}

async function download(query, format) {
  const [next, all] = [newestFirst("/access-events", "events", query, 1000), []];
  for (let more = true; more; ) {
    const page = await next(all.at(-1));
    all.push(...page.rows);
    more = page.more;
    if (all.length > MOST_EXPORTED) {
      throw new Error(
        `There are over ${count(MOST_EXPORTED)} events. Narrow the filters, or run \`icefront events --all --json\`.`,
      );
    }
  }
  const address = URL.createObjectURL(new Blob([format === "csv" ? asCsv(all) : JSON.stringify({ events: all })]));
  h("a", { href: address, download: `audit-${me.workspace}.${format}` }).click();
  URL.revokeObjectURL(address);
  toast(`Exported ${count(all.length)} events.`);
}

function queryOf({ on = "", only, principal, outcome, effect, breaches, browsing, since, until }) {
  const moment = (text) => text && (new Date(text).toJSON() ?? text);
  const given = { principal, outcome, effect, since: moment(since), until: moment(until) };
  if (since && until && given.since >= given.until) {
    throw new Error("“From” must be earlier than “Before”.");
  }
  const flags = { below: !only, breaches: Boolean(breaches), without_browsing: !browsing };
  return { on: undotted(on), ...flags, ...withValues(given) };
}

function withValues(object) {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value));
}

/** The filters are in the address, so that it can be passed on. */
export async function auditPage(_, __, address) {
  const given = Object.fromEntries(new URLSearchParams(address));
  const text = (label, name, more) => field(label, name, { required: false, value: given[name], ...more });
  const flag = (label, name) => checkbox(label, name, { checked: Boolean(given[name]) });
  const fields = [
    text("Object", "on", { placeholder: "all, or main.sales" }),
    text("Principal", "principal", { list: "principals" }),
    choice("Outcome", "outcome", ["", "allowed", "denied", "hidden", "missing"], given.outcome),
    choice("Effect of a change", "effect", ["", "done", "unchanged", "refused", "unknown"], given.effect),
    h(
      "div",
      { class: "range" },
      text("From", "since", { type: "datetime-local" }),
      text("Before", "until", { type: "datetime-local" }),
    ),
    h(
      "div",
      { class: "flags" },
      flag("Leave out what is inside the object", "only"),
      flag("Only breaches of rules", "breaches"),
      flag("Include browsing", "browsing"),
    ),
  ];
  const list = h("div");
  const found = (query) =>
    query.on.length > 0 || managesWorkspace()
      ? events(query, true)
      : empty("Name an object that you manage", h("p", {}, "The whole workspace's audit takes MANAGE on it."));
  const show = (filters) => {
    history.replaceState(null, "", `#/audit?${new URLSearchParams(withValues(filters))}`);
    fill(
      list,
      loading(() => found(queryOf(filters))),
    );
  };
  const exporting = (format) =>
    button(`Export ${format.toUpperCase()}`, () => {
      show(valuesOf(filters));
      return download(queryOf(valuesOf(filters)), format);
    });
  const filters = form(fields, "Filter", show, exporting("csv"), exporting("json"));
  show(given);
  return [h("section", { "aria-label": "Filters" }, filters), list, await principalNames()];
}
