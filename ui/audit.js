// Access events: an object's recent ones, and the whole audit with its filters and its export.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Attributes } from "./dom.js" */
/** @import { FormValues } from "./forms.js" */
/** @import { Columns, Pager } from "./tables.js" */

import { get, managesWorkspace, me } from "./api.js";
import { fill, h } from "./dom.js";
import { checkbox, dropdown, field, form, valuesOf } from "./forms.js";
import { currentRoute, dotted, parseDotted } from "./paths.js";
import { principalSuggestions } from "./people.js";
import { newestFirst, pagedTable } from "./tables.js";
import { badge, button, empty, forManagers, formatCount, loading, muted, objectLink, time, toast } from "./widgets.js";

/** @typedef {Api.Query<"/access-events">} EventQuery */
/** @typedef {NonNullable<Api.Event["changes"]>[number]} AuditChange */

const MAX_EXPORTED = 200_000;
const EXPORT_PAGE_SIZE = 1000;
/** @type {(keyof Api.Event)[]} */
const CSV_COLUMNS = [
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

/**
 * A pager for the events that match a query.
 * @param {EventQuery} query
 * @param {number} [pageSize]
 * @returns {Pager<Api.Event>}
 */
function eventPager(query, pageSize) {
  return newestFirst(async (page) => (await get("/access-events", { ...query, ...page })).events, pageSize);
}

/**
 * Describes a change in words, such as `rename a → b`.
 * @param {AuditChange} change
 * @param {string} [action] The event's action. A verb that only repeats it is left out.
 */
function describeChange(change, action) {
  const verb = change.what !== action && change.what.replaceAll("_", " ");
  const arrow = change.old && change.new && "→";
  const words = [verb, change.privilege, change.principal, change.rule, change.old, arrow, change.new];
  return words.filter(Boolean).join(" ");
}

/** @param {Api.Event} event */
function objectCell({ object, object_id, former_name }) {
  if (!object) {
    return [former_name, " ", badge("gone")];
  }
  return object_id ? objectLink(object) : dotted(object);
}

/** @param {Api.Event} event */
function actionCell({ action, count, changes = [] }) {
  return [
    action.replaceAll("_", " "),
    count > 1 && muted(` × ${formatCount(count)}`),
    changes.map((change) => h("div", { class: "muted" }, describeChange(change, action))),
  ];
}

/**
 * A table of the events that match a query.
 * @param {EventQuery} query
 * @param {{ showsObject: boolean }} options
 */
function eventTable(query, { showsObject }) {
  /** @type {Columns<Api.Event>} */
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
  const spellingHint = query.principal && `Is ${query.principal} spelt right? `;
  const none = empty("No events", h("p", {}, spellingHint, "An event shows about a second after it happens."));
  return pagedTable(eventPager(query), columns, none);
}

/**
 * The tab of an object's recent access events.
 * @param {CatalogObject} object
 */
export async function accessTab({ on, kind, may, shared_by }) {
  if (!may("MANAGE")) {
    return shared_by && kind === "table"
      ? empty("Reads of a share are in its schema's events")
      : forManagers("Recent access is for managers", kind);
  }
  const below = ["workspace", "catalog", "schema"].includes(kind);
  const auditLink = h("a", { href: `#/audit?${new URLSearchParams({ on: dotted(on) })}` }, "the audit");
  return [
    await eventTable({ on, below, without_browsing: true }, { showsObject: below }),
    h(
      "p",
      { class: "muted" },
      "Browsing, such as this page's own, is left out. It is in ",
      auditLink,
      ", with filters and export.",
    ),
  ];
}

/**
 * Quotes a value for CSV. One that begins like a formula gets a `'` in front, or a spreadsheet
 * would run it.
 * @param {unknown} value
 */
function csvCell(value) {
  const text = String(value ?? "");
  const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

/** @param {Api.Event} event */
function csvRow(event) {
  const object = event.object ? dotted(event.object) : event.former_name;
  const changes = event.changes?.map((change) => describeChange(change)).join("; ");
  const flattened = { ...event, object, changes };
  return CSV_COLUMNS.map((column) => flattened[column]);
}

/** @param {Api.Event[]} events */
function toCsv(events) {
  const rows = [CSV_COLUMNS, ...events.map(csvRow)];
  const lines = rows.map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  // With a BOM, Excel reads it as UTF-8.
  return `\ufeff${lines.join("")}`;
}

/**
 * Has the browser save all the events that match a query as a file.
 * @param {EventQuery} query
 * @param {"csv" | "json"} format
 */
async function exportEvents(query, format) {
  const nextPage = eventPager(query, EXPORT_PAGE_SIZE);
  /** @type {Api.Event[]} */
  const events = [];
  let more = true;
  while (more) {
    const page = await nextPage(events.at(-1));
    events.push(...page.rows);
    more = page.more;
    if (events.length > MAX_EXPORTED) {
      throw new Error(
        `There are over ${formatCount(MAX_EXPORTED)} events. Narrow the filters, or run \`icefront events --all --json\`.`,
      );
    }
  }
  const text = format === "csv" ? toCsv(events) : JSON.stringify({ events });
  const url = URL.createObjectURL(new Blob([text]));
  h("a", { href: url, download: `audit-${me.workspace}.${format}` }).click();
  URL.revokeObjectURL(url);
  toast(`Exported ${formatCount(events.length)} events.`);
}

/**
 * Turns a local time into UTC. A text that is no time stays as it is, for the gateway to refuse.
 * @param {string} text
 */
function toUtc(text) {
  return new Date(text).toJSON() ?? text;
}

/**
 * Writes a time as a field for a local time takes it.
 * @param {string | undefined} text
 */
function toLocal(text) {
  const at = new Date(text ?? "");
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
}

/**
 * Turns the values of the filters into the gateway's query.
 * @param {FormValues} filters
 * @returns {EventQuery}
 */
function queryOf(filters) {
  const since = filters.since ? toUtc(filters.since) : undefined;
  const until = filters.until ? toUtc(filters.until) : undefined;
  if (since && until && since >= until) {
    throw new Error("“From” must be earlier than “Before”.");
  }
  return {
    on: parseDotted(filters.on ?? ""),
    below: !filters.only,
    breaches: Boolean(filters.breaches),
    without_browsing: !filters.browsing,
    principal: filters.principal || undefined,
    outcome: filters.outcome || undefined,
    effect: filters.effect || undefined,
    since,
    until,
  };
}

/**
 * The fields of the filters.
 * @param {FormValues} initial
 */
function filterFields(initial) {
  /** @type {(label: string, name: string, attributes: Attributes) => HTMLElement} */
  const text = (label, name, attributes) =>
    field(label, name, { required: false, value: initial[name], ...attributes });
  /** @type {(label: string, name: string) => HTMLElement} */
  const flag = (label, name) => checkbox(label, name, { checked: Boolean(initial[name]) });
  /** @type {Api.AccessOutcome[]} */
  const outcomes = ["allowed", "denied", "hidden", "missing"];
  /** @type {Api.Effect[]} */
  const effects = ["done", "unchanged", "refused", "unknown"];
  return [
    text("Object", "on", { placeholder: "all, or main.sales" }),
    text("Principal", "principal", { list: "principals" }),
    dropdown("Outcome", "outcome", ["", ...outcomes], initial.outcome),
    dropdown("Effect of a change", "effect", ["", ...effects], initial.effect),
    h(
      "div",
      { class: "range" },
      text("From", "since", { type: "datetime-local", step: 1, value: toLocal(initial.since) }),
      text("Before", "until", { type: "datetime-local", step: 1, value: toLocal(initial.until) }),
    ),
    h(
      "div",
      { class: "flags" },
      flag("Leave out what is inside the object", "only"),
      flag("Only breaches of rules", "breaches"),
      flag("Include browsing", "browsing"),
    ),
  ];
}

/**
 * The events that pass the filters, or a hint for someone who may not see the whole workspace's.
 * @param {FormValues} filters
 */
function filteredEvents(filters) {
  const query = queryOf(filters);
  return query.on?.length || managesWorkspace()
    ? eventTable(query, { showsObject: true })
    : empty("Name an object that you manage", h("p", {}, "The whole workspace's audit takes MANAGE on it."));
}

/**
 * The page of the whole audit. Its filters are in the address, so that a link keeps them. Its times
 * are in UTC there, and mean the same in any time zone.
 */
export async function auditPage() {
  const initial = Object.fromEntries(new URLSearchParams(currentRoute().query));
  const results = h("div");
  /** @param {FormValues} filters */
  const applyFilters = (filters) => {
    const { since, until } = filters;
    const inUtc = { ...filters, since: since && toUtc(since), until: until && toUtc(until) };
    const filled = Object.entries(inUtc).filter(([, value]) => value);
    history.replaceState(null, "", `#/audit?${new URLSearchParams(filled)}`);
    const events = loading(() => filteredEvents(filters));
    fill(results, events);
  };
  /** @param {"csv" | "json"} format */
  const exportButton = (format) =>
    button(`Export ${format.toUpperCase()}`, () => {
      const filters = valuesOf(filterForm);
      applyFilters(filters);
      return exportEvents(queryOf(filters), format);
    });
  /** @type {HTMLFormElement} */
  const filterForm = form(filterFields(initial), "Filter", applyFilters, exportButton("csv"), exportButton("json"));
  applyFilters(initial);
  return [h("section", { "aria-label": "Filters" }, filterForm), results, await principalSuggestions()];
}
