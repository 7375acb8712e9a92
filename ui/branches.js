// A catalog as a branch has it or as it was, and what a publish of a branch would do.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Route } from "./paths.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, me, send } from "./api.js";
import { fill, h } from "./dom.js";
import { confirmDialog, durationField, expiryAfter, field, form, formDialog } from "./forms.js";
import { operationHref } from "./operation.js";
import { dotted, navigate, objectHref } from "./paths.js";
import { sampleRows } from "./sample.js";
import { inPages, pagedTable, table } from "./tables.js";
import {
  badge,
  button,
  codeBlock,
  deadline,
  empty,
  facts,
  formatCount,
  formatTime,
  loading,
  mono,
  muted,
  notice,
  objectLink,
  principalLink,
  section,
  snapshotId,
  time,
  toast,
} from "./widgets.js";

/**
 * Returns the address of the page that shows a catalog on a branch or at a time.
 * @param {string} catalog
 * @param {string} at
 */
function mountHref(catalog, at) {
  return `#/at/${encodeURIComponent(catalog)}/${encodeURIComponent(at)}`;
}

/** @param {string} catalog */
async function branchesOf(catalog) {
  const { branches } = await get("/branches");
  return branches.filter(({ on }) => on[0].toLowerCase() === catalog.toLowerCase());
}

/** @param {string} catalog */
function timeForm(catalog) {
  const timeField = field("As it was at", "at", { type: "datetime-local", step: 1 });
  return form(timeField, "Show", ({ at }) => navigate(mountHref(catalog, new Date(at).toISOString())));
}

/** @param {CatalogObject} catalog */
function askToBranch(catalog) {
  formDialog(`New branch of ${catalog.name}`, field("Name", "name"), "Create", async ({ name }) => {
    const branches = await branchesOf(catalog.name);
    if (branches.some((branch) => branch.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A branch is named ${name} already.`);
    }
    await send("PUT", "/branches/{name}", { params: { name }, body: { on: catalog.on }, target: catalog });
    navigate(mountHref(catalog.name, name));
  });
}

/**
 * The tab of a catalog's branches, with a form that goes to an earlier time.
 * @param {CatalogObject} catalog
 */
export async function branchesTab(catalog) {
  const branches = await branchesOf(catalog.name);
  /** @type {Columns<Api.BranchDetails>} */
  const columns = {
    Branch: ({ name, is_being_published }) => [
      h("a", { href: mountHref(catalog.name, name) }, name),
      is_being_published && [" ", badge("being published")],
    ],
    Owner: ({ owner }) => principalLink(owner),
    Made: ({ created_at }) => time(created_at),
    Ends: ({ expires_at }) => (expires_at ? deadline(expires_at) : muted("no end")),
  };
  const none = empty("No branches", h("p", {}, "On one, any engine can try a change that main does not see."));
  return [
    branches.length ? table(branches, columns) : none,
    h(
      "div",
      { class: "buttons" },
      button("New branch", () => askToBranch(catalog)),
    ),
    section("An earlier time", timeForm(catalog.name)),
  ];
}

/** @param {Api.TableDiff} diff */
function checksCell({ conflict, refusal, checks, warnings }) {
  const lines = [
    ...(conflict ? [[badge("conflict"), ` ${conflict}`]] : []),
    ...(refusal ? [[badge("refused"), ` ${refusal}`]] : []),
    ...checks.map(({ outcome, rule, detail }) => [badge(outcome), " ", h("strong", {}, rule), `: ${detail}`]),
    ...warnings.map((rule) => [badge("warn"), ` It breaks the rule ${rule}`]),
  ];
  return lines.length ? lines.map((line) => h("div", {}, line)) : muted("Nothing stands in its way");
}

/** @type {Columns<Api.TableDiff>} */
const DIFF_COLUMNS = {
  Table: ({ object }) => h("strong", {}, dotted(object)),
  Change: ({ change, from, columns }) => [
    change,
    from && h("div", {}, muted(`from ${dotted(from)}`)),
    change === "replaced" && columns.map((column) => h("div", {}, mono(column))),
  ],
  "Rows on main#": (diff) => formatCount(diff.rows_on_main),
  "Rows here#": (diff) => formatCount(diff.rows_on_branch),
  Checks: checksCell,
};

/**
 * Asks before a publish, which is then of the diff that was shown, or is refused.
 * @param {Api.BranchDetails} branch
 * @param {Api.BranchDiff} diff
 * @param {Reload} reload
 */
function askToPublish({ name }, { tables, digest }, reload) {
  const count = tables.length === 1 ? "1 table or view" : `${formatCount(tables.length)} tables and views`;
  const text = h("p", {}, `This changes ${count} of main at once, and ends the branch. An undo can take it back.`);
  formDialog(`Publish ${name}?`, text, "Publish", async () => {
    try {
      const { operation } = await send("POST", "/branches/{name}/publish", { params: { name }, body: { digest } });
      toast(`Published ${name}.`);
      navigate(operationHref(operation));
    } catch (error) {
      reload();
      throw error;
    }
  });
}

/**
 * @param {Api.BranchDetails} branch
 * @param {Reload} reload
 */
function askToChangeEnd({ id, name, on }, reload) {
  const fields = [
    h("p", {}, "At its end it is dropped, with all that was written to it."),
    durationField("From now, it lasts"),
  ];
  formDialog(`The end of ${name}`, fields, "Save", async ({ duration }) => {
    if (!(await branchesOf(on[0])).some((branch) => branch.id === id)) {
      throw new Error(`The branch ${name} has been published or dropped meanwhile.`);
    }
    await send("PUT", "/branches/{name}", { params: { name }, body: { on, expires_at: expiryAfter(duration) } });
    await reload();
  });
}

/** @param {Api.BranchDetails} branch */
function askToDrop({ name, on }) {
  confirmDialog(`Drop ${name}?`, "All that was written to it goes. This cannot be undone.", "Drop", async () => {
    await send("DELETE", "/branches/{name}", { params: { name } });
    toast(`Dropped the branch ${name}.`);
    navigate(objectHref(on, "branches"));
  });
}

/**
 * @param {Api.BranchDetails} branch
 * @param {Reload} reload
 */
async function diffSection(branch, reload) {
  const diff = await get("/branches/{name}/diff", { name: branch.name });
  const { tables, hidden, can_publish } = diff;
  const publish = () => askToPublish(branch, diff, reload);
  return section(
    "What differs from main",
    await pagedTable(inPages(tables), DIFF_COLUMNS, !hidden && empty("Nothing")),
    hidden > 0 && notice("info", `It changes ${formatCount(hidden)} more, of which you may not read all`),
    h(
      "div",
      { class: "buttons" },
      button("Publish", publish, { class: "primary", disabled: !can_publish }),
      button("Set the end", () => askToChangeEnd(branch, reload)),
      button("Drop", () => askToDrop(branch)),
    ),
  );
}

/**
 * The tables that a branch or a time shows, each with a button for some of its rows.
 * @param {Api.AsOf} shown
 * @param {string} at
 */
async function tablesSection({ tables, more }, at) {
  const sample = h("div");
  /** @param {Api.ObjectPath} on */
  const showSample = (on) => {
    fill(
      sample,
      h("h3", {}, dotted(on)),
      loading(() => sampleRows(on, { at })),
    );
    sample.scrollIntoView({ block: "nearest" });
  };
  /** @type {Columns<Api.TableAsOf>} */
  const columns = {
    Name: ({ object }) => h("strong", {}, dotted(object)),
    Kind: ({ kind }) => kind,
    Snapshot: ({ snapshot, problem }) => problem ?? (snapshot && snapshotId(snapshot)),
    "#": ({ object, snapshot }) =>
      snapshot && button("Sample", () => showSample(object), { "aria-label": `Sample ${dotted(object)}` }),
  };
  return section(
    "Tables and views",
    await pagedTable(inPages(tables), columns, empty("None that you may see")),
    more && h("p", { class: "muted" }, "These are the first 1,000."),
    sample,
  );
}

/**
 * The page of a catalog on a branch or at a time.
 * @param {Reload} reload
 * @param {Route} route
 */
export async function mountPage(reload, route) {
  const [catalog, at] = route.on;
  const [branches, shown] = await Promise.all([branchesOf(catalog), get("/as-of", { at, on: [catalog] })]);
  const branch = branches.find(({ name }) => name.toLowerCase() === at.toLowerCase());
  const others = branches.filter((other) => other !== branch);
  const links = [
    objectLink([catalog], undefined, "main, today"),
    others.map(({ name }) => h("a", { href: mountHref(catalog, name) }, name)),
  ];
  return [
    h("h1", {}, branch ? `${catalog} on the branch ${branch.name}` : `${catalog} as of ${formatTime(at)}`),
    h("nav", { class: "buttons", "aria-label": "Branches" }, muted("Switch to"), links),
    branch &&
      facts({
        Owner: principalLink(branch.owner),
        Made: time(branch.created_at),
        Ends: branch.expires_at && deadline(branch.expires_at),
      }),
    h("p", { class: "muted" }, "An engine sees this with the warehouse:"),
    codeBlock(`${me.workspace}/${catalog}@${at}`),
    branch && (await diffSection(branch, reload)),
    await tablesSection(shown, at),
    section("An earlier time", timeForm(catalog)),
  ];
}
