// Signs in, and shows the page that the address names.

import { introduce, me } from "./api.js";
import { auditPage } from "./audit.js";
import { webhooksPage } from "./changes.js";
import { fill, h } from "./dom.js";
import { closeDialogs } from "./forms.js";
import { Frame } from "./frame.js";
import { objectPage } from "./object.js";
import { operationPage } from "./operation.js";
import { route } from "./paths.js";
import { peoplePage } from "./people.js";
import { principalPage } from "./principal.js";
import { droppedPage, unsettledPage } from "./records.js";
import { resourcesPage } from "./resources.js";
import { finishSignIn, resume, session, signIn, signOut, suspend } from "./session.js";
import { sharesPage } from "./shares.js";
import { signInPage } from "./sign-in.js";
import { button, loading, notice, toast } from "./widgets.js";

/** One with no icon is not in the sidebar. */
const PAGES = {
  people: { title: "Principals and groups", icon: "group", render: peoplePage, forManagers: true },
  audit: { title: "Audit", icon: "audit", render: auditPage },
  shares: { title: "Shares", icon: "share", render: sharesPage },
  storage: { title: "Storage and connections", icon: "connection", render: resourcesPage },
  dropped: { title: "Dropped tables", icon: "dropped", render: droppedPage },
  unsettled: { title: "Unsettled commits", icon: "unsettled", render: unsettledPage, forManagers: true },
  webhooks: { title: "Webhooks", icon: "webhook", render: webhooksPage },
  operation: { title: "Operation", render: operationPage },
  principal: { render: principalPage },
};

const app = document.getElementById("app");
/** Set while someone is signed in. */
let frame;

function show() {
  const { page, on, tab } = route();
  const { title, render } = Object.hasOwn(PAGES, page) ? PAGES[page] : {};
  document.title = `${title ?? on.at(-1) ?? me.workspace} · icefront`;
  const content = render
    ? [title && h("h1", {}, title), loading((reload) => render(reload, on, tab))]
    : objectPage(on, tab);
  frame.show(content, page, render ? null : on);
}

async function askToSignIn(reason) {
  frame = undefined;
  document.title = "Sign in · icefront";
  closeDialogs();
  fill(document.getElementById("toasts"));
  fill(app);
  fill(app, await signInPage(reason, start));
}

async function start() {
  frame = undefined;
  fill(app, h("p", { class: "loading" }, "Loading…"));
  const given = new URLSearchParams(location.hash.slice(1));
  try {
    if (given.has("workspace")) {
      history.replaceState(null, "", "#/");
      await signIn(Object.fromEntries(given));
    } else if (new URLSearchParams(location.search).has("state")) {
      await finishSignIn();
    }
  } catch (error) {
    return askToSignIn(
      `${given.has("workspace") ? "This link does not work." : "You are not signed in."} ${error.message}`,
    );
  }
  if (!session) {
    return askToSignIn();
  }
  try {
    await introduce();
    frame = new Frame(PAGES, start);
    fill(app, frame.element);
    show();
    frame.focus();
  } catch (error) {
    if (session) {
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

addEventListener("hashchange", () => {
  closeDialogs();
  if (!frame || location.hash.startsWith("#workspace=")) {
    return start();
  }
  show();
  frame.refresh();
});
addEventListener("signedout", (event) => askToSignIn(event.detail));
addEventListener("notrevoked", (event) =>
  toast(`You are signed out here, but the sign-in could not be ended at its issuer. ${event.detail}`, "bad"),
);
// The browser may keep this page as it is, and show it again on Back, after another page of the tab has signed out.
addEventListener("pagehide", () => {
  suspend();
  frame = undefined;
  closeDialogs();
  fill(app);
});
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    resume();
    start();
  }
});
// Others change things too, most often while this tab is not looked at.
addEventListener("focus", () => document.querySelector(".object-top")?.dispatchEvent(new Event("doubt")));
for (const event of ["changed", "focus"]) {
  addEventListener(event, () => frame?.refresh());
}
start();
