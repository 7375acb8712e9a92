// What is around every page: the header, and the sidebar with search, the tree and links to the
// other pages.

/** @import { ObjectPath } from "./types/api.js" */
/** @import { Content, IconName } from "./dom.js" */
/** @import { Route } from "./paths.js" */
/** @import { Reload } from "./widgets.js" */

import { loadCaller, managesWorkspace, me } from "./api.js";
import { fill, findAll, h, icon } from "./dom.js";
import { Search } from "./search.js";
import { enterWorkspace, listWorkspaces, messageOf, requireSession, session, signOut } from "./session.js";
import { receivedShareLinks } from "./shares.js";
import { Tree } from "./tree.js";
import { button, toast } from "./widgets.js";

/**
 * A page that is not an object's.
 * @typedef {object} Page
 * @property {(reload: Reload, route: Route) => Promise<Content>} render
 * @property {string} [title] Its heading. A page with none draws its own.
 * @property {IconName} [icon] Its icon in the sidebar. A page with none has no link there.
 * @property {boolean} [forManagers] Whether only managers of the workspace see that link.
 * @property {boolean} [followsFeed] Whether a change to a table may change it.
 */

const THEME_KEY = "icefront.theme";

/** Switches between light and dark, and remembers the choice. */
function switchTheme() {
  const chosen = document.documentElement.dataset.theme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const next = isDark ? "light" : "dark";
  document.documentElement.dataset.theme = next;
  localStorage.setItem(THEME_KEY, next);
}

/**
 * A list to switch workspaces with. It stays empty for someone who has only one.
 * @param {() => void} restart
 */
function workspaceSwitch(restart) {
  const container = h("span");
  const select = h("select", { "aria-label": "Workspace" });
  select.addEventListener("change", async () => {
    try {
      await enterWorkspace(select.value);
      history.replaceState(null, "", "#/");
      restart();
    } catch (error) {
      select.value = me.workspace;
      toast(messageOf(error), "bad");
    }
  });
  listWorkspaces(requireSession().token).then(
    (workspaces) => {
      if (workspaces.length > 1) {
        const options = workspaces.map((name) => h("option", { value: name, selected: name === me.workspace }, name));
        fill(container, fill(select, options));
      }
    },
    () => container.remove(),
  );
  return container;
}

/** The header, the sidebar, and the main area that shows one page at a time. */
export class Frame {
  #tree = new Tree();
  #main = h("main", { tabindex: -1 });
  #receivedShares = h("nav", { class: "results", "aria-label": "Shares received" });
  #pageLinks = h("nav", { "aria-label": "Pages" });
  #search = new Search(h("div", {}, this.#tree.element, this.#receivedShares), () => this.#setMenuOpen(true));
  #menuButton = button(icon("menu"), () => this.#setMenuOpen(!this.#isMenuOpen()), {
    class: "quiet menu",
    "aria-label": "Menu",
    "aria-expanded": "false",
  });
  #isRefreshing = false;
  #isStale = false;

  /**
   * @param {Record<string, Page>} pages
   * @param {() => void} restart Starts the explorer anew, after a switch of workspace.
   */
  constructor(pages, restart) {
    const header = h(
      "header",
      {},
      button("Skip to the page", () => this.focus(), { class: "skip" }),
      this.#menuButton,
      h(
        "a",
        { href: "#/", class: "brand", "aria-label": "icefront" },
        h("img", { src: "ui/icon.svg", alt: "" }),
        h("span", {}, "icefront"),
      ),
      workspaceSwitch(restart),
      h("span", { class: "caller", title: me.name }, me.name),
      button(icon("theme"), switchTheme, { class: "quiet", "aria-label": "Switch between light and dark" }),
      button("Sign out", () => signOut(), { class: "quiet" }),
    );
    const links = Object.entries(pages).map(
      ([key, page]) =>
        page.icon && h("a", { href: `#/${key}`, "data-for-managers": page.forManagers }, icon(page.icon), page.title),
    );
    fill(this.#pageLinks, links);
    const sidebar = h("aside", {}, this.#search.element, this.#pageLinks);
    this.element = h("div", { class: "frame" }, header, sidebar, this.#main);
    this.#updateManagerLinks();
    this.#loadShares();
  }

  /**
   * Shows a page, and marks it in the sidebar.
   * @param {Content} content
   * @param {string} page The first part of its address.
   * @param {ObjectPath | null} on The object to mark in the tree.
   */
  show(content, page, on) {
    // On a phone, the open menu takes the page's place.
    const takesFocus =
      this.#main.contains(document.activeElement) || (this.#isMenuOpen() && this.#menuButton.checkVisibility());
    for (const link of this.#pageLinks.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
    }
    fill(this.#main, content);
    this.#setMenuOpen(false);
    this.#tree.reveal(on);
    if (takesFocus) {
      this.focus();
    }
  }

  /** Moves the focus to the page. */
  focus() {
    this.#main.focus({ preventScroll: true });
  }

  /**
   * Reads all of the sidebar again. A call while that is under way has it done once more
   * afterwards.
   */
  async refresh() {
    this.#isStale = true;
    if (this.#isRefreshing) {
      return;
    }
    this.#isRefreshing = true;
    while (this.#isStale && session) {
      this.#isStale = false;
      const caller = loadCaller().then(() => this.#updateManagerLinks());
      await Promise.allSettled([caller, this.#tree.refresh(), this.#search.refresh(), this.#loadShares()]);
    }
    this.#isRefreshing = false;
  }

  /** @returns {boolean} */
  #isMenuOpen() {
    return this.#menuButton.ariaExpanded === "true";
  }

  /** @param {boolean} isOpen */
  #setMenuOpen(isOpen) {
    this.#menuButton.ariaExpanded = String(isOpen);
  }

  #updateManagerLinks() {
    for (const link of findAll(this.#pageLinks, "[data-for-managers]")) {
      link.hidden = !managesWorkspace();
    }
  }

  /**
   * Lists the shares received in the sidebar. A failure empties the list, and shows only on the
   * page of shares.
   */
  async #loadShares() {
    const next = h("div", {}, await receivedShareLinks().catch(() => []));
    if (next.textContent !== this.#receivedShares.textContent) {
      fill(this.#receivedShares, [...next.children]);
    }
  }
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
