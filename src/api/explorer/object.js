// The page of one object: what it is, and a tab for each thing that there is to know of it.

import { get, me, send } from "./api.js";
import { changesTab } from "./changes.js";
import { connectTab, volumeTab } from "./connect.js";
import { columnsTab, contentsTab } from "./contents.js";
import { fill, h, icon } from "./dom.js";
import { askFor, grantsTab } from "./grants.js";
import { historyTab } from "./history.js";
import { lineageTab } from "./lineage.js";
import { dotted, go, href } from "./paths.js";
import { qualityTab } from "./quality.js";
import { accessTab } from "./records.js";
import { rulesTab } from "./rules.js";
import { sampleTab } from "./sample.js";
import { offerShare } from "./shares.js";
import { mayCreateIn, mayRename, rename, treeChanged } from "./tree.js";
import { ask, badge, button, confirm, field, link, loading, mono, rowCount, toast } from "./widgets.js";

const TABS = {
  contents: ["Contents", contentsTab],
  columns: ["Columns", columnsTab],
  sample: ["Sample", sampleTab],
  files: ["Files", volumeTab],
  history: ["History", historyTab],
  changes: ["Changes", changesTab],
  grants: ["Grants", grantsTab],
  rules: ["Rules", rulesTab],
  quality: ["Quality", qualityTab],
  lineage: ["Lineage", lineageTab],
  access: ["Recent access", accessTab],
  connect: ["Connect", connectTab],
};
const TABS_OF = {
  workspace: ["contents", "changes", "grants", "rules", "access"],
  catalog: ["contents", "changes", "grants", "rules", "access", "connect"],
  schema: ["contents", "changes", "grants", "rules", "access", "connect"],
  table: ["columns", "sample", "history", "changes", "grants", "rules", "quality", "lineage", "access", "connect"],
  view: ["columns", "changes", "grants", "lineage", "access", "connect"],
  volume: ["files", "grants", "lineage", "access"],
  connection: ["lineage", "grants", "access"],
  credential: ["grants", "access"],
  location: ["grants", "access"],
};
const READABLE = ["table", "view", "volume"];

export function objectPage(on, tab) {
  return loading(async () => {
    const object = await get("/objects", { on });
    object.may = (privilege) => object.privileges.includes(privilege);
    return [
      breadcrumb(object),
      h("div", { class: "title" }, h("h1", {}, icon(object.kind), object.name), badge(object.kind), actions(object)),
      object.comment && h("p", { class: "comment" }, object.comment),
      facts(object),
      READABLE.includes(object.kind) &&
        !object.may("TABLE_READ_DATA") &&
        askFor(object, "TABLE_READ_DATA", "To read it"),
      tabs(object, tab),
    ];
  });
}

function breadcrumb({ on }) {
  const step = (name, depth) =>
    h("li", {}, depth === on.length ? name : h("a", { href: href(on.slice(0, depth)) }, name));
  return h("nav", { class: "breadcrumb", "aria-label": "Breadcrumb" }, h("ol", {}, [me.workspace, ...on].map(step)));
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 5);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["bytes", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

function facts(object) {
  const all = {
    Owner: object.owner,
    "Shared by": object.shared_by && `${object.shared_by}, read-only`,
    Rows: rowCount(object.row_count, object.row_count_exact),
    Size: object.size_bytes != null && size(object.size_bytes),
    Location: mono(object.location),
    Role: mono(object.role),
    "Secret kept at": mono(object.secret),
    System: object.system,
    Address: mono(object.address),
    Credential: object.credential && link([object.credential]),
  };
  const fact = ([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h(
    "dl",
    { class: "facts" },
    Object.entries(all)
      .filter(([, value]) => value)
      .map(fact),
  );
}

function actions(object) {
  const { on, kind, may } = object;
  const child = on.length ? "schema" : "catalog";
  const create = () =>
    ask(`New ${child}`, field("Name", "name"), "Create", async ({ name }) => {
      await send("POST", "/objects", { on: [...on, name] });
      go(href([...on, name]));
      treeChanged();
    });
  const ownName = on.length === 1 ? object.name.split("/").at(-1) : object.name;
  const askName = () =>
    ask(`Rename ${kind}`, field("Name", "name", { value: ownName }), "Rename", ({ name }) => rename(on, name));
  const comment = () =>
    ask(
      "Comment",
      h("label", {}, "Text", h("textarea", { name: "comment", rows: 4 }, object.comment)),
      "Save",
      async (text) => {
        await send("PATCH", "/objects", { on, ...text });
        go();
      },
    );
  const mayShare = ["table", "schema"].includes(kind) && !object.shared_by && me.privileges.includes("MANAGE");
  return h(
    "div",
    { class: "buttons" },
    mayCreateIn(object) && button(`New ${child}`, create),
    mayShare && button("Share", () => offerShare(object)),
    may("MANAGE") && button("Comment", comment),
    mayRename(object) && button("Rename", askName),
    on.length > 0 && may(READABLE.includes(kind) ? "TABLE_DROP" : "MANAGE") && button("Drop", () => askToDrop(object)),
  );
}

function askToDrop({ on, kind, has_table }) {
  const kept = has_table ? "It is kept under Dropped tables, unless undrop is switched off." : "Its grants go with it.";
  const warning = kind === "volume" ? "Its grants go with it. Its files stay where they are." : kept;
  confirm(`Drop ${dotted(on)}?`, warning, "Drop", async () => {
    await send("DELETE", "/objects", { on });
    toast(`Dropped ${dotted(on)}.`);
    go(href(on.slice(0, -1)));
    treeChanged();
  });
}

function tabs(object, wanted) {
  const keys = TABS_OF[object.kind];
  const panel = h("div", { role: "tabpanel" });
  const buttons = keys.map((key) => h("button", { role: "tab", onclick: () => select(key, true) }, TABS[key][0]));

  function select(key, byUser) {
    for (const [at, tab] of buttons.entries()) {
      tab.ariaSelected = String(keys[at] === key);
      tab.tabIndex = keys[at] === key ? 0 : -1;
    }
    const [title, render] = TABS[key];
    panel.ariaLabel = title;
    fill(
      panel,
      loading((reload) => render(object, reload)),
    );
    if (byUser) {
      history.replaceState(null, "", href(object.on, key));
      buttons[keys.indexOf(key)].focus();
    }
  }

  function onkeydown(event) {
    const step = { ArrowRight: 1, ArrowLeft: keys.length - 1 }[event.key];
    if (step) {
      select(keys[(buttons.indexOf(event.target) + step) % keys.length], true);
    }
  }

  select(keys.includes(wanted) ? wanted : keys[0], false);
  return [h("div", { role: "tablist", onkeydown }, buttons), panel];
}
