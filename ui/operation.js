// The page of an operation or a label: its commits, and the dialog that undoes them.

/** @import * as Api from "./types/api.js" */
/** @import { Route } from "./paths.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { checkbox, formDialog, markDangerous } from "./forms.js";
import { refreshPage } from "./live.js";
import { dotted, navigate } from "./paths.js";
import { nullIfNotFound } from "./session.js";
import { table } from "./tables.js";
import {
  badge,
  button,
  commaSeparated,
  empty,
  facts,
  mono,
  muted,
  notice,
  objectLink,
  snapshotId,
  time,
  toast,
} from "./widgets.js";

/**
 * Returns the address of an operation's page.
 * @param {string} id
 */
export function operationHref(id) {
  return `#/operation/${encodeURIComponent(id)}`;
}

/**
 * A link to an operation's page, or nothing if there is no id.
 * @param {string | null} id
 */
export function operationLink(id) {
  return id != null && h("a", { href: operationHref(id) }, mono(id));
}

/**
 * A notice that lists what an undo does not take back, or nothing if the list is empty.
 * @param {"info" | "error"} tone
 * @param {string} title
 * @param {Api.UndoReport["stays"]} entries
 */
function notUndoneNotice(tone, title, entries) {
  const items = entries.map(({ object, what }) => h("li", {}, object && `${dotted(object)}: `, what));
  return items.length > 0 && notice(tone, title, h("ul", {}, items));
}

/** @type {Columns<Api.UndoneRef>} */
const REF_COLUMNS = {
  Table: ({ object }) => dotted(object),
  Ref: ({ ref }) => ref,
  "Committed by": ({ by }) => by.join(", "),
  "Goes back to": ({ ref, to }) => (to ? snapshotId(to) : muted(ref === "main" ? "an empty table" : "not existing")),
};

/** @type {Columns<Api.UndoneName>} */
const NAME_COLUMNS = {
  Now: ({ from }) => (from ? dotted(from) : muted("a dropped one")),
  "Changed by": ({ by }) => by.join(", "),
  "Is then": ({ from, to }) => (to ? `${from ? "renamed to" : "undropped as"} ${dotted(to)}` : "dropped"),
};

/** @type {Columns<Api.Commit>} */
const COMMIT_COLUMNS = {
  When: (commit) => time(commit.created_at),
  Table: (commit) => (commit.dataset ? objectLink(commit.dataset) : muted("gone")),
  Change: (commit) => [commit.change, commit.updates?.map((update) => h("div", {}, muted(update)))],
  Person: (commit) => commit.opener,
  Status: (commit) => badge(commit.status),
};

/**
 * Who opened an operation, and for what. Its targets and inputs are told only to its parties and to
 * managers.
 * @param {Api.OperationReport} report
 */
function operationFacts({ opener, opened_at, executor, targets, inputs }) {
  /** @param {Api.ObjectPath[] | null | undefined} paths */
  const links = (paths) => (paths?.length ? commaSeparated(paths.map((on) => objectLink(on))) : null);
  return [
    h("p", { class: "muted" }, `Opened by ${opener}`, opened_at && [", ", time(opened_at)]),
    facts({ "Run by": executor, Writes: links(targets), Reads: links(inputs) }),
  ];
}

/**
 * An undo's plan, with a checkbox for each thing that the user must agree to.
 * @param {Api.UndoReport} report
 */
function planFields({ tables, names, atomic, impossible, stays }) {
  const discarded = [...new Set([...tables, ...names].flatMap((step) => step.discards))];
  return [
    tables.length > 0 && table(tables, REF_COLUMNS),
    names.length > 0 && table(names, NAME_COLUMNS),
    !atomic && h("p", {}, "This takes several steps. If it stops half-way, undo again."),
    notUndoneNotice("info", "This stays as it is", stays),
    notUndoneNotice("error", "This cannot be taken back", impossible),
    impossible.length > 0 && checkbox("Take back the rest", "partial", { required: true }),
    discarded.length > 0 &&
      checkbox(`Also discard what was committed on top, by ${discarded.join(", ")}`, "force", { required: true }),
  ];
}

/**
 * Opens a dialog with the whole plan for undoing an operation. The gateway then carries out that
 * plan, or nothing.
 * @param {string} id
 */
async function askToUndo(id) {
  /** @param {Api.Undo} body */
  const undo = (body) => send("POST", "/operations/{id}/undo", { params: { id }, body });
  const startingPage = location.hash;
  const preview = await undo({ dry_run: true, force: true, partial: true });
  if (location.hash !== startingPage) {
    return;
  }
  if (!preview.tables.length && !preview.names.length) {
    if (preview.undone_by && !preview.impossible.length) {
      toast(`It has been undone already, by ${preview.undone_by}.`, "warn");
      return refreshPage();
    }
    const reasons = preview.impossible.map(({ what }) => `${what}.`).join(" ");
    toast(`There is nothing to undo. ${reasons || "No name, branch or tag has to go back."}`, "bad");
    return;
  }
  const dialog = formDialog(`Undo ${id}?`, planFields(preview), "Undo", async ({ force, partial }) => {
    const done = await undo({ force: Boolean(force), partial: Boolean(partial), plan: preview.plan });
    toast(`Undid ${id}.`);
    // An undo whose first answer was lost changes nothing now, and has no id of its own.
    navigate(operationHref(done.id ?? done.undone_by ?? id));
  });
  dialog.classList.add("wide");
  markDangerous(dialog);
}

/**
 * The page of an operation.
 * @param {Reload} _reload
 * @param {Route} route
 */
export async function operationPage(_reload, route) {
  const [id] = route.on;
  // Whoever may write its tables can undo it, without being shown its commits.
  const report = await get("/operations/{id}", { id }).catch(nullIfNotFound);
  const none = report
    ? empty("No commits", h("p", {}, "It may have only read, or only made, renamed or dropped tables."))
    : empty(
        "It does not exist, or you may not see its commits",
        h("p", {}, "They are for its parties, and for managers."),
      );
  const isUndone = Boolean(report?.undone_by) && !report?.is_partly_undone;
  const undoButton = !isUndone && button("Undo", () => askToUndo(id));
  return [
    h(
      "div",
      { class: "title" },
      h("h2", {}, mono(id)),
      report && badge(report.status),
      report?.undone_by && badge(isUndone ? "undone" : "partly undone"),
      h("div", { class: "buttons" }, undoButton),
    ),
    report?.undone_by && h("p", {}, isUndone ? "Undone by " : "Partly undone by ", operationLink(report.undone_by)),
    report?.opener && operationFacts(report),
    report?.commits.length ? table(report.commits, COMMIT_COLUMNS) : none,
  ];
}
