// The tree of catalogs, schemas, datasets and volumes. It asks for one page of one level at a time.

import { get, me, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { go, href, route, startsWith } from "./paths.js";
import { badge, button, toast } from "./widgets.js";

const PAGE = 200;
const HOLDS = { workspace: "catalog", catalog: "schema", schema: "dataset" };

/** Tells the tree that a page has changed what it shows. */
export function treeChanged() {
  dispatchEvent(new Event("treechanged"));
}

export function mayRename({ kind, privileges }) {
  return kind !== "workspace" && privileges.includes(["table", "view"].includes(kind) ? "TABLE_DROP" : "MANAGE");
}

export function mayCreateIn({ kind, privileges }) {
  return ["workspace", "catalog"].includes(kind) && privileges.includes("NAMESPACE_CREATE");
}

/** Renames an object, and follows it if the page shows it or something in it. */
export async function rename(on, name) {
  await send("PATCH", "/objects", { on, name });
  const shown = route();
  const renamed =
    on.length === 1 && on[0].includes("/") ? [`${on[0].split("/")[0]}/${name}`] : [...on.slice(0, -1), name];
  const follows = shown.page === "o" && startsWith(shown.on, on);
  go(follows ? href([...renamed, ...shown.on.slice(on.length)], shown.tab) : undefined);
  treeChanged();
}

/** A box to type a name in. Enter submits it, and Escape gives up. */
function nameEditor(label, value, submit, close) {
  const input = h("input", { value, "aria-label": label, placeholder: label, spellcheck: "false" });
  const problem = h("p", { class: "problem", role: "alert" });
  const editor = h("div", { class: "editor", onclick: (event) => event.stopPropagation() }, input, problem);
  input.addEventListener("keydown", async (event) => {
    event.stopPropagation();
    if (event.key === "Escape" || (event.key === "Enter" && input.value === value)) {
      close();
    } else if (event.key === "Enter" && !event.isComposing && !input.readOnly) {
      input.readOnly = true;
      await submit(input.value.trim()).then(close, (error) => fill(problem, error.message));
      input.readOnly = false;
    }
  });
  queueMicrotask(() => {
    input.focus();
    input.select();
  });
  return editor;
}

export class Tree {
  element = h("ul", { role: "tree", "aria-label": "Catalog", onkeydown: (event) => this.#onKey(event) });
  /** By element: its object's description, with `on`, `row`, `group` and, once opened, `loaded`. */
  #nodes = new WeakMap();
  #selected = null;
  #root = this.#item({ kind: "workspace", name: me.workspace, privileges: me.privileges }, []);

  constructor() {
    this.#root.tabIndex = 0;
    this.element.append(this.#root);
    this.#open(this.#root);
  }

  /** Opens the way to an object and marks it. With `null`, nothing is marked. */
  async reveal(on) {
    this.#selected = on;
    let item = on && this.#root;
    for (const name of on ?? []) {
      await this.#open(item);
      item = this.#child(item, name) ?? (await this.#fetchChild(item, name));
      if (!item || this.#selected !== on) {
        break;
      }
    }
    if (this.#selected === on) {
      this.element.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
      if (item) {
        item.ariaSelected = "true";
        this.#makeCurrent(
          item,
          this.element.contains(document.activeElement) && !document.activeElement.matches("input"),
        );
        this.#nodes.get(item).row.scrollIntoView({ block: "nearest" });
      }
    }
  }

  /** Reads every open level again. */
  async refresh() {
    await this.#reload(this.#root);
    await this.reveal(this.#selected);
  }

  #item(object, on) {
    const item = h("li", { role: "treeitem", tabindex: -1, "aria-label": object.name });
    const node = { ...object, on, group: HOLDS[object.kind] && h("ul", { role: "group", hidden: true }) };
    const tool = (name, label, action) =>
      button(icon(name), action, { tabindex: -1, "aria-label": label, title: label });
    node.row = h(
      "div",
      { class: "row", onclick: () => this.#choose(item) },
      node.group
        ? tool("chevron", `Open or close ${node.name}`, () => this.#toggle(item))
        : h("span", { class: "leaf" }),
      icon(node.kind),
      h("span", { class: "name", title: node.name }, node.name),
      node.kind === "schema" && node.shared_by && badge("shared"),
      mayRename(node) && tool("pencil", `Rename ${node.name} (F2)`, () => this.#rename(item)),
      mayCreateIn(node) && tool("plus", `New ${HOLDS[node.kind]} in ${node.name} (+)`, () => this.#create(item)),
    );
    item.ariaExpanded = node.group ? "false" : null;
    this.#nodes.set(item, node);
    return fill(item, node.row, node.group);
  }

  #child(item, name) {
    return [...(this.#nodes.get(item).group?.children ?? [])].find((child) => this.#nodes.get(child)?.name === name);
  }

  /** For an object that is past the pages read so far, or that its address spells in another letter case. */
  async #fetchChild(item, name) {
    const { on, group } = this.#nodes.get(item);
    const object =
      group && (on.length || !name.includes("/")) && (await get("/objects", { on: [...on, name] }).catch(() => null));
    if (!object) {
      return undefined;
    }
    if (!this.#child(item, object.name)) {
      group.querySelector(":scope > .hint")?.remove();
      group.prepend(this.#item(object, object.on));
    }
    return this.#child(item, object.name);
  }

  #open(item) {
    const node = this.#nodes.get(item);
    if (node.group) {
      item.ariaExpanded = "true";
      node.group.hidden = false;
      node.loaded ??= this.#load(item);
    }
    return node.loaded;
  }

  #toggle(item) {
    this.#makeCurrent(item, true);
    if (item.ariaExpanded === "false") {
      this.#open(item);
    } else {
      item.ariaExpanded = "false";
      this.#nodes.get(item).group.hidden = true;
    }
  }

  /** Reads the first page anew, or with `after`, adds the page past that name. Items that are still there stay. */
  async #load(item, after) {
    const { on, group, kind } = this.#nodes.get(item);
    const hint = (text) => h("li", { role: "none", class: "hint" }, text);
    const action = (text, run) => h("li", { role: "treeitem", tabindex: -1, class: "more", onclick: run }, text);
    if (!group.children.length) {
      fill(group, hint("Loading…"));
    }
    const items = () => [...group.children].filter((child) => this.#nodes.has(child));
    try {
      const { objects, more } = await get("/children", { on, after, limit: PAGE });
      const known = new Map(items().map((child) => [this.#nodes.get(child).id + this.#nodes.get(child).name, child]));
      const page = objects.map(
        (object) => known.get(object.id + object.name) ?? this.#item(object, [...on, object.name]),
      );
      const next = [...(after ? items().filter((child) => !page.includes(child)) : []), ...page];
      if (more) {
        next.push(action("Show more", () => this.#load(item, objects.at(-1).name)));
      } else if (!next.length) {
        next.push(hint(`No ${HOLDS[kind]}s`));
      }
      this.#replace(item, next, after && page[0]);
    } catch (error) {
      toast(error.message, "bad");
      this.#replace(item, [...items(), action("Could not load. Try again", () => this.#load(item, after))]);
    }
  }

  /** Keeps the keyboard's place, which is lost when its item is moved or removed. */
  #replace(item, children, preferred) {
    const { group } = this.#nodes.get(item);
    const current = group.querySelector("[tabindex='0']");
    const hadFocus = group.contains(document.activeElement);
    fill(group, children);
    if (current || hadFocus) {
      this.#makeCurrent(preferred || (current?.isConnected ? current : item), hadFocus);
    }
  }

  async #reload(item) {
    const node = this.#nodes.get(item);
    if (node?.loaded) {
      node.loaded = this.#load(item);
      await node.loaded;
      await Promise.all([...node.group.children].map((child) => this.#reload(child)));
    }
  }

  #makeCurrent(item, focus) {
    this.element.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    item.tabIndex = 0;
    if (focus) {
      item.focus({ preventScroll: true });
      (item.firstElementChild ?? item).scrollIntoView({ block: "nearest" });
    }
  }

  #choose(item) {
    this.#makeCurrent(item, true);
    this.#open(item);
    go(href(this.#nodes.get(item).on));
  }

  #rename(item) {
    const { row, on, name } = this.#nodes.get(item);
    const editor = nameEditor(
      "New name",
      name,
      (next) => rename(on, next),
      () => {
        editor.replaceWith(row);
        this.#makeCurrent(item, true);
      },
    );
    row.replaceWith(editor);
  }

  async #create(item) {
    const { on, group, kind } = this.#nodes.get(item);
    await this.#open(item);
    const create = async (name) => {
      await send("POST", "/objects", { on: [...on, name] });
      go(href([...on, name]));
      treeChanged();
    };
    const editor = nameEditor(`New ${HOLDS[kind]}`, "", create, () => {
      editor.remove();
      this.#makeCurrent(item, true);
    });
    item.querySelector(":scope > .editor")?.remove();
    group.before(editor);
  }

  #onKey(event) {
    const item = event.target.closest("[role=treeitem]");
    const node = this.#nodes.get(item);
    const shown = [...this.element.querySelectorAll("[role=treeitem]")].filter((one) => !one.closest("[hidden]"));
    const move = (to) => to && this.#makeCurrent(to, true);
    const step = (by) => move(shown[shown.indexOf(item) + by]);
    const action = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      Home: () => move(shown[0]),
      End: () => move(shown.at(-1)),
      ArrowRight: () => (item.ariaExpanded === "false" ? this.#toggle(item) : item.ariaExpanded && step(1)),
      ArrowLeft: () => (item.ariaExpanded === "true" ? this.#toggle(item) : move(item.parentElement.closest("li"))),
      Enter: () => (node ? this.#choose(item) : item.click()),
      F2: () => node && mayRename(node) && this.#rename(item),
      "+": () => node && mayCreateIn(node) && this.#create(item),
    }[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }
}
