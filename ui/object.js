// The page of one object: what it is, and a tab for each thing that there is to know of it.

import { get, managesWorkspace, me, send } from "./api.js";
import { accessTab } from "./audit.js";
import { changesTab } from "./changes.js";
import { connectTab, volumeTab } from "./connect.js";
import { columnsTab, contentsTab } from "./contents.js";
import { fill, h, icon } from "./dom.js";
import { ask, confirm, field } from "./forms.js";
import { askFor, grantsTab } from "./grants.js";
import { historyTab } from "./history.js";
import { lineageTab } from "./lineage.js";
import { dotted, go, href } from "./paths.js";
import { qualityTab } from "./quality.js";
import { rulesTab } from "./rules.js";
import { sampleTab } from "./sample.js";
import { offerShare } from "./shares.js";
import { tagList } from "./tags.js";
import { mayCreateIn, mayRename, rename } from "./tree.js";
import { badge, button, clock, facts, link, loading, mono, rowCount, toast, who } from "./widgets.js";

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

async function describe(on) {
  const object = await get("/objects", { on });
  return { ...object, may: (privilege) => object.privileges.includes(privilege) };
}

export function objectPage(on, tab) {
  return loading(async () => {
    const [object, top] = [await describe(on), h("div", { class: "region object-top" })];
    const showTop = (now) =>
      fill(
        top,
        breadcrumb(now),
        h("div", { class: "title" }, h("h1", {}, icon(now.kind), now.name), badge(now.kind), actions(now)),
        now.comment && h("p", { class: "comment" }, now.comment),
        tagList(now),
        facts(factsOf(now)),
        READABLE.includes(now.kind) && !now.may("TABLE_READ_DATA") && askFor(now, "TABLE_READ_DATA", "To read it"),
      );
    // Each tab asks by name, so it and the heading must be about the object that has the name now.
    let shown = JSON.stringify(object);
    const lookAgain = async () => {
      const now = await describe(on).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
      if (now?.id !== object.id) {
        if (top.isConnected) {
          toast(
            now ? `Another ${now.kind} has taken the name ${now.name}.` : `${object.name} is no longer here.`,
            "warn",
          );
          go();
        }
      } else if (JSON.stringify(now) !== shown) {
        shown = JSON.stringify(now);
        showTop(now);
      }
      return now ?? object;
    };
    // A failure here shows in the next tab that is opened.
    top.addEventListener("doubt", () => lookAgain().catch(() => {}));
    return [showTop(object), tabs(object, tab, lookAgain)];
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

function factsOf(object) {
  return {
    Owner: who(object.owner),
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
}

function actions(object) {
  const { on, kind, may } = object;
  const child = on.length ? "schema" : "catalog";
  const create = () =>
    ask(`New ${child}`, field("Name", "name"), "Create", async ({ name }) => {
      await send("POST", "/objects", { on: [...on, name] }, object);
      go(href([...on, name]));
    });
  const ownName = on.length === 1 ? object.name.split("/").at(-1) : object.name;
  const askName = () =>
    ask(`Rename ${kind}`, field("Name", "name", { value: ownName }), "Rename", ({ name }) => rename(object, name));
  const comment = () =>
    ask(
      "Comment",
      h("label", {}, "Text", h("textarea", { name: "comment", rows: 4 }, object.comment)),
      "Save",
      async (text) => {
        await send("PATCH", "/objects", { on, ...text }, object);
        go();
      },
    );
  const mayShare = ["table", "schema"].includes(kind) && !object.shared_by && managesWorkspace();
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

function afterDrop({ kind, has_table, may }) {
  if (kind === "volume") {
    return "Its grants go with it. Its files stay where they are, and show under Dropped tables as its remains.";
  }
  if (!has_table || !me.undrop_seconds) {
    return "Its grants go with it. This cannot be undone.";
  }
  const until = clock(Date.now() + me.undrop_seconds * 1000);
  return may("MANAGE")
    ? `You can bring it back from Dropped tables until ${until}.`
    : `You cannot undo this. Only its owner or a manager can bring it back, until ${until}.`;
}

function askToDrop(object) {
  const { on } = object;
  confirm(`Drop ${dotted(on)}?`, afterDrop(object), "Drop", async () => {
    await send("DELETE", "/objects", { on }, object);
    toast(`Dropped ${dotted(on)}.`);
    go(href(on.slice(0, -1)));
  });
}

function tabs(object, wanted, lookAgain) {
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
    let fresh = !byUser && object;
    const show = async (reload) => {
      const now = fresh || (await lookAgain());
      fresh = false;
      return render(now, reload);
    };
    fill(panel, loading(show));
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
