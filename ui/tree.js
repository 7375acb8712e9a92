// The tree of catalogs, schemas, datasets and volumes. It asks for one page of one level at a time.

/** @import * as Api from "./types/api.js" */
/** @import { IconName } from "./dom.js" */

import { get, mayCreateIn, mayRename, me, send } from "./api.js";
import { fill, find, findAll, h, icon, required } from "./dom.js";
import { nameEditor } from "./forms.js";
import { currentRoute, navigate, objectHref, startsWith } from "./paths.js";
import { statusOf } from "./session.js";
import { badge, button } from "./widgets.js";

/**
 * What the tree knows of an object. It does not know the workspace's id.
 * @typedef {Omit<Api.Child, "id"> & { id?: string, on: Api.ObjectPath }} TreeObject
 */

/**
 * The state of an item that stands for an object.
 * @typedef {object} TreeNode
 * @property {TreeObject} object
 * @property {HTMLElement} row The line with its name and its buttons.
 * @property {HTMLElement} [group] The list of its children's items, if it is a container.
 * @property {Api.Child[]} children Its children, as far as they have been read.
 * @property {Promise<void>} [loaded] The latest load of its children, while it is open.
 * @property {number} loadCount How many loads have begun. The result of any but the latest is
 *   dropped.
 */

const PAGE_SIZE = 200;
/**
 * The word for what each kind of container holds.
 * @type {Partial<Record<Api.ObjectKind, string>>}
 */
const CHILD_KINDS = { workspace: "catalog", catalog: "schema", schema: "dataset" };

/**
 * Creates a catalog or a schema, and shows its page.
 * @param {TreeObject} parent
 * @param {string} name
 */
export async function createChild(parent, name) {
  const on = [...parent.on, name];
  await send("POST", "/objects", { body: { on }, target: parent });
  navigate(objectHref(on));
}

/**
 * Renames an object, and follows it if the page shows it or something in it.
 * @param {TreeObject} object
 * @param {string} name
 */
export async function rename(object, name) {
  const { on } = object;
  await send("PATCH", "/objects", { body: { on, name }, target: object });
  const route = currentRoute();
  if (route.page !== "o" || !startsWith(route.on, on)) {
    navigate();
    return;
  }
  // A credential, a location or a connection has its kind and a slash before its own name.
  const hasPrefix = on.length === 1 && on[0].includes("/");
  const renamed = hasPrefix ? [`${on[0].split("/")[0]}/${name}`] : [...on.slice(0, -1), name];
  navigate(objectHref([...renamed, ...route.on.slice(on.length)], route.query));
}

/**
 * A button in an item's row. It is for a pointer alone: each has a key, and read aloud they would
 * bury the item's name.
 * @param {IconName} iconName
 * @param {string} title
 * @param {() => unknown} action
 */
function rowButton(iconName, title, action) {
  return button(icon(iconName), action, { tabindex: -1, "aria-hidden": "true", title });
}

/**
 * A line among the items that only says something.
 * @param {string} text
 */
function hintItem(text) {
  return h("li", { role: "none", class: "hint" }, text);
}

/**
 * An item that does something when it is chosen, and stands for no object.
 * @param {string} text
 * @param {() => unknown} action
 */
function actionItem(text, action) {
  return h("li", { role: "treeitem", tabindex: -1, class: "more", onclick: action }, text);
}

/**
 * Returns a text that changes whenever an object's item has to be drawn again.
 * @param {Omit<TreeObject, "on">} object
 */
function fingerprint({ id, name, privileges, lacks_table }) {
  return JSON.stringify([id, name, privileges, lacks_table]);
}

/**
 * Reads at least one page of a container's children, and more until there are as many as are
 * wanted.
 * @param {Api.ObjectPath} on
 * @param {Api.Child[]} kept The first children, which are not read again.
 * @param {number} wanted
 */
async function readChildren(on, kept, wanted) {
  const children = [...kept];
  for (;;) {
    const page = await get("/children", { on, after: children.at(-1)?.name, limit: PAGE_SIZE });
    children.push(...page.objects);
    if (!page.more || children.length >= wanted) {
      return { children, more: page.more };
    }
  }
}

/**
 * The sidebar's tree. An item is an `li` element, and the current item is the one that Tab stops
 * at.
 */
export class Tree {
  element = h("ul", { role: "tree", "aria-label": "Catalog" });
  /** @type {WeakMap<Element, TreeNode>} */
  #nodes = new WeakMap();
  /** @type {Api.ObjectPath | null} */
  #selected = null;
  #root = this.#newItem({ kind: "workspace", name: me.workspace, privileges: me.privileges, on: [] });

  constructor() {
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.#root.tabIndex = 0;
    this.element.append(this.#root);
    this.#open(this.#root);
  }

  /**
   * Opens the way to an object and marks it. With `null`, nothing is marked.
   * @param {Api.ObjectPath | null} on
   */
  async reveal(on) {
    this.#selected = on;
    /** @type {HTMLElement | undefined} */
    let item = on ? this.#root : undefined;
    for (const name of on ?? []) {
      if (!item || this.#selected !== on) {
        break;
      }
      await this.#open(item);
      item = this.#findChild(item, name) ?? (await this.#fetchChild(item, name));
    }
    if (this.#selected !== on) {
      return;
    }
    this.element.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    if (item) {
      const focused = document.activeElement;
      const takesFocus = this.element.contains(focused) && !focused?.matches("input");
      item.ariaSelected = "true";
      this.#makeCurrent(item, { takesFocus });
      this.#nodeOf(item).row.scrollIntoView({ block: "nearest" });
    }
  }

  /** Reads every open level again. */
  async refresh() {
    await this.#reloadOpenLevels(this.#root);
    if (!this.element.querySelector("[aria-selected]")) {
      await this.reveal(this.#selected);
    }
  }

  /**
   * Builds an object's item, closed.
   * @param {TreeObject} object
   * @returns {HTMLElement}
   */
  #newItem(object) {
    const { kind, name } = object;
    const childKind = CHILD_KINDS[kind];
    const item = h("li", { role: "treeitem", tabindex: -1 });
    const group = childKind ? h("ul", { role: "group", hidden: true }) : undefined;
    const row = h(
      "div",
      { class: "row", onclick: () => this.#choose(item) },
      group ? rowButton("chevron", `Open or close ${name}`, () => this.#toggle(item)) : h("span", { class: "leaf" }),
      icon(kind),
      h("span", { class: "name", title: name }, name),
      kind === "schema" && object.shared_by && badge(object.lacks_table ? "no table" : "shared"),
      mayRename(object) && rowButton("pencil", `Rename ${name} (F2)`, () => this.#editName(item)),
      mayCreateIn(object) && rowButton("plus", `New ${childKind} in ${name} (+)`, () => this.#editNewChild(item)),
    );
    item.ariaExpanded = group ? "false" : null;
    this.#nodes.set(item, { object, row, group, children: [], loadCount: 0 });
    return fill(item, row, group);
  }

  /** @param {HTMLElement} item An item that stands for an object. */
  #nodeOf(item) {
    return required(this.#nodes.get(item));
  }

  /** @param {HTMLElement} item An item that stands for a container. */
  #groupOf(item) {
    return required(this.#nodeOf(item).group);
  }

  /**
   * Lists the items directly below an item that stand for objects.
   * @param {HTMLElement} item
   */
  #childItems(item) {
    const lines = [...(this.#nodeOf(item).group?.children ?? [])];
    return lines.filter((line) => line instanceof HTMLElement).filter((line) => this.#nodes.has(line));
  }

  /**
   * @param {HTMLElement} item
   * @param {string} name
   */
  #findChild(item, name) {
    return this.#childItems(item).find((child) => this.#nodeOf(child).object.name === name);
  }

  /**
   * Asks for one child by name, and returns its item. It may be past the pages read so far, or an
   * address may spell it in another letter case.
   * @param {HTMLElement} item
   * @param {string} name
   */
  async #fetchChild(item, name) {
    const { object, group } = this.#nodeOf(item);
    // Credentials, locations and connections are not in the tree.
    const isResource = object.on.length === 0 && name.includes("/");
    if (!group || isResource) {
      return undefined;
    }
    const child = await get("/objects", { on: [...object.on, name] }).catch(() => null);
    if (!child) {
      return undefined;
    }
    if (!this.#findChild(item, child.name)) {
      group.querySelector(":scope > .hint")?.remove();
      group.prepend(this.#newItem(child));
    }
    return this.#findChild(item, child.name);
  }

  /**
   * Opens a container's item, and resolves once its children are shown.
   * @param {HTMLElement} item
   */
  #open(item) {
    const node = this.#nodeOf(item);
    if (node.group) {
      item.ariaExpanded = "true";
      node.group.hidden = false;
      node.loaded ??= this.#load(item);
    }
    return node.loaded;
  }

  /** @param {HTMLElement} item */
  #toggle(item) {
    this.#makeCurrent(item, { takesFocus: true });
    if (item.ariaExpanded === "false") {
      this.#open(item);
    } else {
      item.ariaExpanded = "false";
      this.#groupOf(item).hidden = true;
      // It is read anew when it is opened again.
      this.#nodeOf(item).loaded = undefined;
    }
  }

  /**
   * Reads a level anew, as far as it has been shown. Items that are still the same stay.
   * @param {HTMLElement} item
   * @param {{ nextPageOnly?: boolean }} options `nextPageOnly` keeps what is shown, and reads one
   *   page further.
   * @returns {Promise<void>}
   */
  async #load(item, { nextPageOnly = false } = {}) {
    const node = this.#nodeOf(item);
    const group = this.#groupOf(item);
    const { on, kind } = node.object;
    if (!group.children.length) {
      fill(group, hintItem("Loading…"));
    }
    const loadNumber = ++node.loadCount;
    const kept = nextPageOnly ? node.children : [];
    const wanted = node.children.length + (nextPageOnly ? PAGE_SIZE : 0);
    try {
      const { children, more } = await readChildren(on, kept, wanted);
      if (node.loadCount !== loadNumber) {
        return node.loaded;
      }
      node.children = children;
      const existing = new Map(this.#childItems(item).map((child) => [fingerprint(this.#nodeOf(child).object), child]));
      const items = children.map(
        (child) => existing.get(fingerprint(child)) ?? this.#newItem({ ...child, on: [...on, child.name] }),
      );
      const firstNew = nextPageOnly ? items[kept.length] : undefined;
      if (more) {
        items.push(actionItem("Show more", () => this.#reloadLevel(item, { nextPageOnly: true })));
      } else if (!items.length) {
        items.push(hintItem(`No ${CHILD_KINDS[kind]}s`));
      }
      this.#replaceChildren(item, items, firstNew);
    } catch (error) {
      const retry = actionItem("Could not load. Try again", () => this.#reloadLevel(item));
      // A container that has gone is taken out when the level above it is read.
      this.#replaceChildren(item, statusOf(error) === 404 ? [] : [...this.#childItems(item), retry]);
    }
  }

  /**
   * Begins a new load of an item's level, which takes the place of any that is under way.
   * @param {HTMLElement} item
   * @param {{ nextPageOnly?: boolean }} [options]
   */
  #reloadLevel(item, options) {
    const node = this.#nodeOf(item);
    node.loaded = this.#load(item, options);
    return node.loaded;
  }

  /**
   * Reads an item's level again if it is open, and then the open levels below it.
   * @param {HTMLElement} item
   */
  async #reloadOpenLevels(item) {
    if (this.#nodeOf(item).loaded) {
      await this.#reloadLevel(item);
      await Promise.all(this.#childItems(item).map((child) => this.#reloadOpenLevels(child)));
    }
  }

  /**
   * Replaces the items below an item. Those that stay are not moved, since that would take the
   * focus from them.
   * @param {HTMLElement} item
   * @param {HTMLElement[]} children
   * @param {HTMLElement} [nextCurrent] The child to make current.
   */
  #replaceChildren(item, children, nextCurrent) {
    const group = this.#groupOf(item);
    const current = group.querySelector("[tabindex='0']");
    const hadFocus = group.contains(document.activeElement);
    /** @type {Set<Element>} */
    const staying = new Set(children);
    for (const child of [...group.children].filter((child) => !staying.has(child))) {
      child.remove();
    }
    for (const [index, child] of children.entries()) {
      if (group.children[index] !== child) {
        group.insertBefore(child, group.children[index] ?? null);
      }
    }
    if (nextCurrent || (current && !current.isConnected)) {
      this.#makeCurrent(nextCurrent ?? item, { takesFocus: hadFocus });
    }
  }

  /**
   * Makes an item the one that Tab stops at.
   * @param {HTMLElement} item
   * @param {{ takesFocus: boolean }} options
   */
  #makeCurrent(item, { takesFocus }) {
    this.element.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    item.tabIndex = 0;
    if (takesFocus) {
      item.focus({ preventScroll: true });
      (item.firstElementChild ?? item).scrollIntoView({ block: "nearest" });
    }
  }

  /**
   * Opens an item, and shows its object's page.
   * @param {HTMLElement} item
   */
  #choose(item) {
    this.#makeCurrent(item, { takesFocus: true });
    this.#open(item);
    navigate(objectHref(this.#nodeOf(item).object.on));
  }

  /**
   * Puts a box for a new name in the place of an item's row.
   * @param {HTMLElement} item
   */
  #editName(item) {
    const { object, row } = this.#nodeOf(item);
    const close = () => {
      editor.replaceWith(row);
      this.#makeCurrent(item, { takesFocus: true });
    };
    const editor = nameEditor("New name", object.name, (name) => rename(object, name), close);
    row.replaceWith(editor);
  }

  /**
   * Opens an item, and puts a box for a new child's name below its row.
   * @param {HTMLElement} item
   */
  async #editNewChild(item) {
    const { object } = this.#nodeOf(item);
    await this.#open(item);
    const close = () => {
      editor.remove();
      this.#makeCurrent(item, { takesFocus: true });
    };
    const editor = nameEditor(`New ${CHILD_KINDS[object.kind]}`, "", (name) => createChild(object, name), close);
    find(item, ":scope > .editor")?.remove();
    this.#groupOf(item).before(editor);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const item = event.target instanceof Element && event.target.closest("[role=treeitem]");
    if (!(item instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    const object = this.#nodes.get(item)?.object;
    const visible = findAll(this.element, "[role=treeitem]").filter((other) => !other.closest("[hidden]"));
    /** @param {HTMLElement | null | undefined} other */
    const moveTo = (other) => other && this.#makeCurrent(other, { takesFocus: true });
    /** @param {number} step */
    const moveBy = (step) => moveTo(visible[visible.indexOf(item) + step]);
    const action = {
      ArrowDown: () => moveBy(1),
      ArrowUp: () => moveBy(-1),
      Home: () => moveTo(visible[0]),
      End: () => moveTo(visible.at(-1)),
      ArrowRight: () => (item.ariaExpanded === "false" ? this.#toggle(item) : item.ariaExpanded && moveBy(1)),
      ArrowLeft: () => (item.ariaExpanded === "true" ? this.#toggle(item) : moveTo(item.parentElement?.closest("li"))),
      Enter: () => (object ? this.#choose(item) : item.click()),
      F2: () => object && mayRename(object) && this.#editName(item),
      "+": () => object && mayCreateIn(object) && this.#editNewChild(item),
    }[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}
