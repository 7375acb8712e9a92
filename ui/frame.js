// What is around every page: the header, and the sidebar with search, the tree and the other pages.

import { introduce, managesWorkspace, me } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { Search } from "./search.js";
import { enter, request, session, signOut } from "./session.js";
import { receivedLinks } from "./shares.js";
import { Tree } from "./tree.js";
import { button, toast } from "./widgets.js";

const THEME = "icefront.theme";

function switchTheme() {
  const chosen = document.documentElement.dataset.theme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, document.documentElement.dataset.theme);
}

/** Stays empty for someone with one workspace. */
function workspaceSwitch(restart) {
  const holder = h("span");
  const onchange = async ({ target }) => {
    try {
      await enter(target.value);
      history.replaceState(null, "", "#/");
      restart();
    } catch (error) {
      target.value = me.workspace;
      toast(error.message, "bad");
    }
  };
  const option = (name) => h("option", { value: name, selected: name === me.workspace }, name);
  request("/api/v1/workspaces", { token: session.token }).then(
    ({ workspaces }) =>
      workspaces.length > 1 &&
      fill(holder, h("select", { "aria-label": "Workspace", onchange }, workspaces.map(option))),
    () => holder.remove(),
  );
  return holder;
}

export class Frame {
  #tree = new Tree();
  #main = h("main", { tabindex: -1 });
  #received = h("nav", { class: "results", "aria-label": "Shares received" });
  #links = h("nav", { "aria-label": "Pages" });
  #search = new Search(h("div", {}, this.#tree.element, this.#received), () => this.#setMenu(true));
  #menu = button(icon("menu"), () => this.#setMenu(this.#menu.ariaExpanded !== "true"), {
    class: "quiet menu",
    "aria-label": "Menu",
    "aria-expanded": "false",
  });
  #isRefreshing = false;
  #isStale = false;

  constructor(pages, restart) {
    const header = h(
      "header",
      {},
      button("Skip to the page", () => this.focus(), { class: "skip" }),
      this.#menu,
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
    const link = ([key, page]) =>
      page.icon && h("a", { href: `#/${key}`, "data-for-managers": page.forManagers }, icon(page.icon), page.title);
    fill(this.#links, Object.entries(pages).map(link));
    this.element = h("div", { class: "frame" }, header, h("aside", {}, this.#search.element, this.#links), this.#main);
    this.#showOwn();
    this.#loadShares();
  }

  /** `on` is the object to mark in the tree, or `null`. */
  show(content, page, on) {
    // On a phone, the menu stands in for the page.
    const takesFocus =
      this.#main.contains(document.activeElement) ||
      (this.#menu.ariaExpanded === "true" && this.#menu.checkVisibility());
    for (const link of this.#links.children) {
      link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
    }
    fill(this.#main, content);
    this.#setMenu(false);
    this.#tree.reveal(on);
    if (takesFocus) {
      this.focus();
    }
  }

  focus() {
    this.#main.focus({ preventScroll: true });
  }

  /** Reads all of the sidebar again. A call while that is under way has it done once more afterwards. */
  async refresh() {
    this.#isStale = true;
    if (this.#isRefreshing) {
      return;
    }
    this.#isRefreshing = true;
    while (this.#isStale && session) {
      this.#isStale = false;
      const own = introduce().then(() => this.#showOwn());
      await Promise.allSettled([own, this.#tree.refresh(), this.#search.refresh(), this.#loadShares()]);
    }
    this.#isRefreshing = false;
  }

  #setMenu(isOpen) {
    this.#menu.ariaExpanded = String(isOpen);
  }

  #showOwn() {
    for (const link of this.#links.querySelectorAll("[data-for-managers]")) {
      link.hidden = !managesWorkspace();
    }
  }

  /** The page of shares is where a failure shows. */
  async #loadShares() {
    const next = fill(h("div"), await receivedLinks().catch(() => []));
    if (next.textContent !== this.#received.textContent) {
      fill(this.#received, [...next.children]);
    }
  }
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
