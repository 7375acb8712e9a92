// Signs in, lays out the frame, and shows the page that the address names.

import { introduce, isSignedIn, me, signIn, signOut } from "./api.js";
import { webhooksPage } from "./changes.js";
import { fill, h, icon } from "./dom.js";
import { objectPage } from "./object.js";
import { operationPage } from "./operation.js";
import { route } from "./paths.js";
import { droppedPage, unsettledPage } from "./records.js";
import { resourcesPage } from "./resources.js";
import { searchBox } from "./search.js";
import { sharesPage, sharesReceived } from "./shares.js";
import { signInPage } from "./sign-in.js";
import { Tree } from "./tree.js";
import { button, loading, notice } from "./widgets.js";

const THEME = "icefront.theme";
/** Each page's title, icon and maker. One with no icon is not in the sidebar. */
const PAGES = {
  shares: ["Shares", "share", sharesPage],
  storage: ["Storage and connections", "connection", resourcesPage],
  dropped: ["Dropped tables", "dropped", droppedPage],
  unsettled: ["Unsettled commits", "unsettled", unsettledPage],
  webhooks: ["Webhooks", "webhook", webhooksPage],
  operation: ["Operation", null, operationPage],
};

const app = document.getElementById("app");
/** Set while someone is signed in. */
let frame;

function switchTheme() {
  const chosen = document.documentElement.dataset.theme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, document.documentElement.dataset.theme);
}

function layOut() {
  const tree = new Tree();
  const main = h("main", { tabindex: -1 });
  const received = h("div");
  const links = Object.entries(PAGES)
    .filter(([, [, picture]]) => picture)
    .map(([key, [title, picture]]) => h("a", { href: `#/${key}` }, icon(picture), title));
  const header = h(
    "header",
    {},
    button("Skip to the page", () => main.focus(), { class: "skip" }),
    h("a", { href: "#/", class: "brand" }, h("img", { src: "ui/icon.svg", alt: "" }), "icefront"),
    h("span", { class: "caller" }, me.name),
    button(icon("theme"), switchTheme, { class: "quiet", "aria-label": "Switch between light and dark" }),
    button("Sign out", () => signOut(), { class: "quiet" }),
  );
  const side = h(
    "aside",
    {},
    searchBox(h("div", {}, tree.element, received)),
    h("nav", { "aria-label": "Pages" }, links),
  );
  fill(app, h("div", { class: "frame" }, header, side, main));
  frame = { tree, main, links, received };
  fill(received, sharesReceived());
  show();
  main.focus();
}

function show() {
  const { page, on, tab } = route();
  const { main, links, tree } = frame;
  const hadFocus = main.contains(document.activeElement);
  const [title, , render] = Object.hasOwn(PAGES, page) ? PAGES[page] : [];
  document.title = `${title ?? on.at(-1) ?? me.workspace} · icefront`;
  for (const link of links) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  fill(main, render ? [h("h1", {}, title), loading((reload) => render(reload, on))] : objectPage(on, tab));
  tree.reveal(render ? null : on);
  if (hadFocus) {
    main.focus({ preventScroll: true });
  }
}

function askToSignIn(reason) {
  frame = undefined;
  document.title = "Sign in · icefront";
  document.querySelector("dialog")?.close();
  fill(app, signInPage(reason, start));
}

async function start() {
  frame = undefined;
  fill(app, h("p", { class: "loading" }, "Loading…"));
  const given = new URLSearchParams(location.hash.slice(1));
  try {
    if (given.has("workspace")) {
      history.replaceState(null, "", "#/");
      await signIn(Object.fromEntries(given));
    }
  } catch (error) {
    return askToSignIn(`This link does not work. ${error.message}`);
  }
  if (!isSignedIn()) {
    return askToSignIn();
  }
  try {
    await introduce();
    layOut();
  } catch (error) {
    if (isSignedIn()) {
      const ways = h(
        "div",
        { class: "buttons" },
        button("Try again", start),
        button("Sign out", () => signOut()),
      );
      fill(app, h("main", { class: "sign-in" }, notice("error", error.message, ways)));
    }
  }
}

addEventListener("hashchange", () => (frame && !location.hash.includes("workspace=") ? show() : start()));
addEventListener("signedout", (event) => askToSignIn(event.detail));
addEventListener("treechanged", () => {
  frame?.tree.refresh();
  frame?.received.replaceChildren(sharesReceived());
});
document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
start();
