// The tree of catalogs, schemas, datasets and volumes. It asks for one page of one level at a time.

import { get, me, send } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { go, href, route, startsWith } from "./paths.js";
import { badge, button, toast } from "./widgets.js";

const PAGE = 200;
const HOLDS = { workspace: "catalog", catalog: "schema", schema: "dataset" };

export function mayRename({ kind, privileges }) {
  return kind !== "workspace" && privileges.includes(["table", "view"].includes(kind) ? "TABLE_DROP" : "MANAGE");
}

export function mayCreateIn({ kind, privileges }) {
  return ["workspace", "catalog"].includes(kind) && privileges.includes("NAMESPACE_CREATE");
}

/** Renames an object, and follows it if the page shows it or something in it. */
export async function rename(object, name) {
  const { on } = object;
  await send("PATCH", "/objects", { on, name }, object);
  const shown = route();
  const renamed =
    on.length === 1 && on[0].includes("/") ? [`${on[0].split("/")[0]}/${name}`] : [...on.slice(0, -1), name];
  const follows = shown.page === "o" && startsWith(shown.on, on);
  go(follows ? href([...renamed, ...shown.on.slice(on.length)], shown.tab) : undefined);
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
      await submit(input.value.trim()).then(close, (error) => {
        fill(problem, error.message);
        // The item may be about to leave the tree, with this box.
        if ([404, 409].includes(error.status)) {
          toast(error.message, "bad");
        }
      });
      input.readOnly = false;
    }
  });
  queueMicrotask(() => {
    input.focus();
    input.select();
  });
  return editor;
}

/** All that an item shows of its object. */
function look({ id, name, privileges, lacks_table }) {
  return JSON.stringify([id, name, privileges, lacks_table]);
}

/** The children after those that are `kept`, until there are as many as `wanted`, and at least one page. */
async function readLevel(on, kept, wanted) {
  const objects = [...kept];
  for (;;) {
    const page = await get("/children", { on, after: objects.at(-1)?.name, limit: PAGE });
    objects.push(...page.objects);
    if (!page.more || objects.length >= wanted) {
      return { objects, more: page.more };
    }
  }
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
    if (!this.element.querySelector("[aria-selected]")) {
      await this.reveal(this.#selected);
    }
  }

  #item(object, on) {
    const item = h("li", { role: "treeitem", tabindex: -1 });
    const node = {
      ...object,
      on,
      look: look(object),
      group: HOLDS[object.kind] && h("ul", { role: "group", hidden: true }),
    };
    // These are for a pointer. Each has a key, and read aloud they would bury the item's name.
    const tool = (name, title, action) => button(icon(name), action, { tabindex: -1, "aria-hidden": "true", title });
    node.row = h(
      "div",
      { class: "row", onclick: () => this.#choose(item) },
      node.group
        ? tool("chevron", `Open or close ${node.name}`, () => this.#toggle(item))
        : h("span", { class: "leaf" }),
      icon(node.kind),
      h("span", { class: "name", title: node.name }, node.name),
      node.kind === "schema" && node.shared_by && badge(node.lacks_table ? "no table" : "shared"),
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
      // It is read anew when it is opened again.
      Object.assign(this.#nodes.get(item), { loaded: undefined }).group.hidden = true;
    }
  }

  /** Reads a level anew, as far as it has been shown, or a page further. Items that are still the same stay. */
  async #load(item, isMore) {
    const node = this.#nodes.get(item);
    const { on, group, kind } = node;
    const hint = (text) => h("li", { role: "none", class: "hint" }, text);
    const action = (text, run) => h("li", { role: "treeitem", tabindex: -1, class: "more", onclick: run }, text);
    if (!group.children.length) {
      fill(group, hint("Loading…"));
    }
    const items = () => [...group.children].filter((child) => this.#nodes.has(child));
    const [ticket, kept] = [Symbol(), isMore ? node.objects : []];
    node.ticket = ticket;
    try {
      const wanted = (node.objects?.length ?? 0) + (isMore ? PAGE : 0);
      const { objects, more } = await readLevel(on, kept, wanted);
      if (node.ticket !== ticket) {
        return node.loaded;
      }
      node.objects = objects;
      const known = new Map(items().map((child) => [this.#nodes.get(child).look, child]));
      const next = objects.map((object) => known.get(look(object)) ?? this.#item(object, [...on, object.name]));
      const firstNew = isMore && next[kept.length];
      if (more) {
        next.push(action("Show more", () => this.#reloadLevel(item, true)));
      } else if (!next.length) {
        next.push(hint(`No ${HOLDS[kind]}s`));
      }
      this.#replace(item, next, firstNew);
    } catch (error) {
      // A level that has gone is taken out by the one above.
      const retry =
        error.status === 404 ? [] : [...items(), action("Could not load. Try again", () => this.#reloadLevel(item))];
      this.#replace(item, retry);
    }
  }

  #reloadLevel(item, isMore) {
    const node = this.#nodes.get(item);
    node.loaded = this.#load(item, isMore);
    return node.loaded;
  }

  /** Items that stay are not moved, which would take the keyboard's place from them. */
  #replace(item, children, preferred) {
    const { group } = this.#nodes.get(item);
    const current = group.querySelector("[tabindex='0']");
    const hadFocus = group.contains(document.activeElement);
    const wanted = new Set(children);
    for (const child of [...group.children].filter((one) => !wanted.has(one))) {
      child.remove();
    }
    for (const [at, child] of children.entries()) {
      if (group.children[at] !== child) {
        group.insertBefore(child, group.children[at] ?? null);
      }
    }
    if (preferred || (current && !current.isConnected)) {
      this.#makeCurrent(preferred || item, hadFocus);
    }
  }

  async #reload(item) {
    const node = this.#nodes.get(item);
    if (node?.loaded) {
      await this.#reloadLevel(item);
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
    const node = this.#nodes.get(item);
    const { row, name } = node;
    const editor = nameEditor(
      "New name",
      name,
      (next) => rename(node, next),
      () => {
        editor.replaceWith(row);
        this.#makeCurrent(item, true);
      },
    );
    row.replaceWith(editor);
  }

  async #create(item) {
    const parent = this.#nodes.get(item);
    const { on, group, kind } = parent;
    await this.#open(item);
    const create = async (name) => {
      await send("POST", "/objects", { on: [...on, name] }, parent);
      go(href([...on, name]));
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
