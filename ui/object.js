// The page of one object: a header that says what it is, and its tabs.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Content } from "./dom.js" */
/** @import { Reload } from "./widgets.js" */

import { getObject, managesWorkspace, mayCreateIn, mayRename, me, send } from "./api.js";
import { accessTab } from "./audit.js";
import { branchesTab } from "./branches.js";
import { changesTab } from "./changes.js";
import { connectTab, volumeTab } from "./connect.js";
import { columnsTab, contentsTab } from "./contents.js";
import { fill, h, icon } from "./dom.js";
import { confirmDialog, field, formDialog } from "./forms.js";
import { grantsTab, missingGrantNotice } from "./grants.js";
import { healthTab } from "./health.js";
import { historyTab } from "./history.js";
import { lineageTab } from "./lineage.js";
import { follow, live, refreshPage } from "./live.js";
import { dotted, navigate, objectHref, startsWith } from "./paths.js";
import { endOfPress, redraw } from "./place.js";
import { qualityTab } from "./quality.js";
import { restrictionsTab } from "./restrictions.js";
import { rulesTab } from "./rules.js";
import { sampleTab } from "./sample.js";
import { nullIfNotFound } from "./session.js";
import { askToShare } from "./shares.js";
import { tagList } from "./tags.js";
import { createChild, rename } from "./tree.js";
import {
  badge,
  button,
  empty,
  facts,
  formatRowCount,
  formatSize,
  formatTime,
  loading,
  mono,
  notice,
  objectLink,
  principalLink,
  toast,
} from "./widgets.js";

/**
 * A tab of an object's page.
 * @typedef {object} Tab
 * @property {string} title
 * @property {(object: CatalogObject, reload: Reload) => Content | Promise<Content>} render
 * @property {(change: Api.FeedChange, object: CatalogObject) => boolean} [concerns] Says whether a
 *   change in the feed bears on it.
 */

/**
 * The tabs, by their names in an address.
 * @satisfies {Record<string, Tab>}
 */
const TABS = {
  contents: { title: "Contents", render: contentsTab, concerns: isIn },
  columns: { title: "Columns", render: columnsTab, concerns: isIn },
  sample: { title: "Sample", render: sampleTab, concerns: isIn },
  files: { title: "Files", render: volumeTab },
  history: { title: "History", render: historyTab, concerns: isIn },
  changes: { title: "Changes", render: changesTab, concerns: isIn },
  branches: { title: "Branches", render: branchesTab },
  grants: { title: "Grants", render: grantsTab },
  rules: { title: "Rules", render: rulesTab },
  restrictions: { title: "Restrictions", render: restrictionsTab },
  quality: { title: "Quality", render: qualityTab, concerns: isIn },
  health: { title: "Health", render: healthTab, concerns: isIn },
  lineage: { title: "Lineage", render: lineageTab, concerns: () => true },
  access: { title: "Recent access", render: accessTab },
  connect: { title: "Connect", render: connectTab },
};

/** @typedef {keyof typeof TABS} TabName */

/** @type {Record<Api.ObjectKind, TabName[]>} */
const TABS_BY_KIND = {
  workspace: ["contents", "changes", "grants", "rules", "restrictions", "health", "access"],
  catalog: ["contents", "changes", "branches", "grants", "rules", "restrictions", "health", "access", "connect"],
  schema: ["contents", "changes", "grants", "rules", "restrictions", "health", "access", "connect"],
  table: [
    "columns",
    "sample",
    "history",
    "changes",
    "grants",
    "rules",
    "restrictions",
    "quality",
    "health",
    "lineage",
    "access",
    "connect",
  ],
  view: ["columns", "changes", "grants", "lineage", "access", "connect"],
  volume: ["files", "grants", "lineage", "access"],
  connection: ["lineage", "grants", "access"],
  credential: ["grants", "access"],
  location: ["grants", "access"],
};

/** @type {Api.ObjectKind[]} */
const KINDS_WITH_DATA = ["table", "view", "volume"];

/**
 * Says whether a change is to an object, or to something in it.
 * @param {Api.FeedChange} change
 * @param {CatalogObject} object
 */
function isIn({ object, from }, { on }) {
  return startsWith(object, on) || (from != null && startsWith(from, on));
}

/**
 * The page of an object.
 * @param {Api.ObjectPath} on
 * @param {string} tab The tab to open. If the object has no such tab, its first is opened.
 */
export function objectPage(on, tab) {
  return loading(async () => {
    const object = await getObject(on);
    const header = h("div", { class: "region object-top" }, headerContent(object));
    let shownJson = JSON.stringify(object);

    // Each tab asks by name, so both it and the header must be about the object that has the name
    // now.
    async function recheck() {
      const current = await getObject(on).catch(nullIfNotFound);
      await endOfPress(header);
      if (current?.id !== object.id) {
        if (header.isConnected) {
          const message = current
            ? `Another ${current.kind} has taken the name ${current.name}.`
            : `${object.name} is no longer here.`;
          toast(message, "warn");
          navigate();
        }
      } else if (JSON.stringify(current) !== shownJson) {
        shownJson = JSON.stringify(current);
        redraw(header, headerContent(current));
      }
      return current ?? object;
    }

    // A failure here shows in the next tab that is opened.
    follow(header, recheck, (change) => isIn(change, object));
    return [header, tabs(object, tab, recheck)];
  });
}

/** @param {CatalogObject} object */
function headerContent(object) {
  const { kind, name, comment } = object;
  const lacksRead = KINDS_WITH_DATA.includes(kind) && !object.may("TABLE_READ_DATA");
  return [
    breadcrumb(object.on),
    h("div", { class: "title" }, h("h1", {}, icon(kind), name), badge(kind), actionButtons(object)),
    comment && h("p", { class: "comment" }, comment),
    tagList(object),
    objectFacts(object),
    object.restricted &&
      notice(
        "info",
        "You are restricted on this table",
        h("p", {}, "You get a copy of what you may see, with no history or figures, and cannot write to it."),
      ),
    lacksRead && missingGrantNotice(object, "TABLE_READ_DATA", "To read it"),
  ];
}

/** @param {Api.ObjectPath} on */
function breadcrumb(on) {
  const items = [me.workspace, ...on].map((name, depth) =>
    h("li", {}, depth === on.length ? name : h("a", { href: objectHref(on.slice(0, depth)) }, name)),
  );
  return h("nav", { class: "breadcrumb", "aria-label": "Breadcrumb" }, h("ol", {}, items));
}

/** @param {CatalogObject} object */
function objectFacts(object) {
  return facts({
    Owner: principalLink(object.owner),
    "Shared by": object.shared_by && `${object.shared_by}, read-only`,
    Rows: formatRowCount(object.row_count, object.row_count_exact),
    Size: formatSize(object.size_bytes),
    Location: mono(object.location),
    Role: mono(object.role),
    "Secret kept at": mono(object.secret),
    System: object.system,
    Address: mono(object.address),
    Credential: object.credential && objectLink([object.credential]),
  });
}

/**
 * The buttons for what the caller may do to an object.
 * @param {CatalogObject} object
 */
function actionButtons(object) {
  const { on, kind, may } = object;
  const createLabel = on.length ? "New schema" : "New catalog";
  const askToCreate = () =>
    formDialog(createLabel, field("Name", "name"), "Create", ({ name }) => createChild(object, name));
  const mayShare = ["table", "schema"].includes(kind) && !object.shared_by && managesWorkspace();
  const mayDrop = on.length > 0 && may(KINDS_WITH_DATA.includes(kind) ? "TABLE_DROP" : "MANAGE");
  return h(
    "div",
    { class: "buttons" },
    mayCreateIn(object) && button(createLabel, askToCreate),
    mayShare && button("Share", () => askToShare(object)),
    may("MANAGE") && button("Comment", () => askToComment(object)),
    mayRename(object) && button("Rename", () => askToRename(object)),
    mayDrop && button("Drop", () => askToDrop(object)),
  );
}

/** @param {CatalogObject} object */
function askToRename(object) {
  // A credential, a location or a connection has its kind and a slash before its own name.
  const ownName = object.on.length === 1 ? object.name.split("/").at(-1) : object.name;
  const nameField = field("Name", "name", { value: ownName });
  formDialog(`Rename ${object.kind}`, nameField, "Rename", ({ name }) => rename(object, name));
}

/** @param {CatalogObject} object */
function askToComment(object) {
  const textField = h("label", {}, "Text", h("textarea", { name: "comment", rows: 4 }, object.comment));
  const note = "has_table" in object && h("p", { class: "muted" }, "Yours hides any comment that an engine sets.");
  formDialog("Comment", [textField, note], "Save", async ({ comment }) => {
    if (comment !== (object.comment ?? "").trim()) {
      await send("PATCH", "/objects", { body: { on: object.on, comment }, target: object });
    }
    await refreshPage();
  });
}

/**
 * Says what a drop of an object takes away, and who can undo it.
 * @param {CatalogObject} object
 */
function dropWarning({ kind, has_table, may }) {
  if (kind === "volume") {
    return "Its grants go with it. Its files stay where they are, and show under Dropped tables as its remains.";
  }
  if (!has_table || !me.undrop_seconds) {
    return "Its grants go with it. This cannot be undone.";
  }
  const until = formatTime(Date.now() + me.undrop_seconds * 1000);
  return may("MANAGE")
    ? `You can bring it back from Dropped tables until ${until}.`
    : `You cannot undo this. Only its owner or a manager can bring it back, until ${until}.`;
}

/** @param {CatalogObject} object */
function askToDrop(object) {
  const { on } = object;
  confirmDialog(`Drop ${dotted(on)}?`, dropWarning(object), "Drop", async () => {
    await send("DELETE", "/objects", { body: { on }, target: object });
    toast(`Dropped ${dotted(on)}.`);
    navigate(objectHref(on.slice(0, -1)));
  });
}

/**
 * An object's list of tabs, and the panel that shows the selected one.
 * @param {CatalogObject} object
 * @param {string} initialTab
 * @param {() => Promise<CatalogObject>} recheck Reads the object again.
 */
function tabs(object, initialTab, recheck) {
  const names = TABS_BY_KIND[object.kind];
  const buttons = names.map((name) => h("button", { role: "tab", onclick: () => choose(name) }, TABS[name].title));
  const tabList = h("div", { role: "tablist" }, buttons);
  const panel = h("div", { role: "tabpanel" });

  /**
   * Shows a tab in the panel.
   * @param {TabName} name
   * @param {CatalogObject} [justRead] The object, if it need not be read again for the first
   *   drawing.
   */
  function show(name, justRead) {
    for (const [index, tabButton] of buttons.entries()) {
      const isSelected = names[index] === name;
      tabButton.ariaSelected = String(isSelected);
      tabButton.tabIndex = isSelected ? 0 : -1;
    }
    /** @type {Tab} */
    const tab = TABS[name];
    const isWithheld = ["history", "quality", "health"].includes(name);
    panel.ariaLabel = tab.title;
    let isFirstDrawing = true;
    /** @param {Reload} reload */
    const render = async (reload) => {
      const current = isFirstDrawing && justRead ? justRead : await recheck();
      isFirstDrawing = false;
      if (current.restricted && isWithheld) {
        return empty(
          "This is not for restricted readers",
          h("p", {}, "It would tell of rows that are hidden from you."),
        );
      }
      return tab.render(current, reload);
    };
    const concerns = tab.concerns ?? (() => false);
    fill(
      panel,
      live(render, (change) => concerns(change, object)),
    );
  }

  /**
   * Shows the tab that the user has chosen, and puts it in the address.
   * @param {TabName} name
   */
  function choose(name) {
    show(name);
    history.replaceState(null, "", objectHref(object.on, name));
    buttons[names.indexOf(name)].focus();
  }

  tabList.addEventListener("keydown", ({ key, target }) => {
    const step = { ArrowRight: 1, ArrowLeft: names.length - 1 }[key];
    if (step && target instanceof HTMLButtonElement) {
      choose(names[(buttons.indexOf(target) + step) % names.length]);
    }
  });
  show(names.find((name) => name === initialTab) ?? names[0], object);
  return [tabList, panel];
}
