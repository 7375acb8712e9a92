// Signs in, and shows the page that the address names.

/** @import { Page } from "./frame.js" */

import { loadCaller, me } from "./api.js";
import { auditPage } from "./audit.js";
import { mountPage } from "./branches.js";
import { webhooksPage } from "./changes.js";
import { fill, h, required } from "./dom.js";
import { closeDialogs } from "./forms.js";
import { Frame } from "./frame.js";
import { catchUp, follow, followFeed, live, stopFollowingFeed } from "./live.js";
import { objectPage } from "./object.js";
import { operationPage } from "./operation.js";
import { currentRoute } from "./paths.js";
import { peoplePage } from "./people.js";
import { principalPage } from "./principal.js";
import { droppedPage, unsettledPage } from "./records.js";
import { resourcesPage } from "./resources.js";
import {
  beginSignIn,
  finishSignIn,
  messageOf,
  openSession,
  resume,
  session,
  signIn,
  signOut,
  suspend,
} from "./session.js";
import { sharesPage } from "./shares.js";
import { signInPage } from "./sign-in.js";
import { usagePage } from "./usage.js";
import { button, formatTime, notice, toast } from "./widgets.js";

/**
 * The pages, by the first part of their address. Any other address is an object's.
 * @type {Record<string, Page>}
 */
const PAGES = {
  people: { title: "Principals and groups", icon: "group", render: peoplePage, forManagers: true },
  audit: { title: "Audit", icon: "audit", render: auditPage },
  usage: { title: "Usage", icon: "usage", render: usagePage, followsFeed: true },
  shares: { title: "Shares", icon: "share", render: sharesPage },
  storage: { title: "Storage and connections", icon: "connection", render: resourcesPage },
  dropped: { title: "Dropped tables", icon: "dropped", render: droppedPage, followsFeed: true },
  unsettled: {
    title: "Unsettled commits",
    icon: "unsettled",
    render: unsettledPage,
    followsFeed: true,
    forManagers: true,
  },
  webhooks: { title: "Webhooks", icon: "webhook", render: webhooksPage, followsFeed: true },
  operation: { title: "Operation", render: operationPage, followsFeed: true },
  principal: { render: principalPage },
  at: { render: mountPage, followsFeed: true },
};

const app = required(document.getElementById("app"));
/**
 * The frame around the pages, while someone is signed in.
 * @type {Frame | undefined}
 */
let frame;

/**
 * Shows the page that the address names.
 * @param {Frame} frame
 */
function showPage(frame) {
  const route = currentRoute();
  const page = Object.hasOwn(PAGES, route.page) ? PAGES[route.page] : undefined;
  document.title = `${page?.title ?? route.on.at(-1) ?? me.workspace} · icefront`;
  if (page) {
    const heading = page.title && h("h1", {}, page.title);
    const content = live(
      (reload) => page.render(reload, route),
      () => Boolean(page.followsFeed),
    );
    frame.show([heading, content], route.page, null);
  } else {
    frame.show(objectPage(route.on, route.query), route.page, route.on);
  }
}

/**
 * Replaces all that is shown with the sign-in page.
 * @param {string | null} reason An error to show on it.
 */
async function showSignIn(reason) {
  frame = undefined;
  stopFollowingFeed();
  document.title = "Sign in · icefront";
  closeDialogs();
  fill(required(document.getElementById("toasts")));
  fill(app);
  fill(app, await signInPage(reason, start));
}

/**
 * Shows why the explorer could not start for someone who is signed in.
 * @param {unknown} error
 */
function showStartFailure(error) {
  const buttons = [button("Try again", start), button("Sign out", () => signOut())];
  const failure = notice("error", messageOf(error), h("div", { class: "buttons" }, buttons));
  fill(app, h("main", { class: "sign-in" }, failure));
}

/**
 * Starts the explorer anew. If the address holds credentials or an issuer's answer, it first signs
 * in with them.
 */
async function start() {
  frame = undefined;
  fill(app, h("p", { class: "loading" }, "Loading…"));
  const linkFields = new URLSearchParams(location.hash.slice(1));
  const isSignInLink = linkFields.has("workspace");
  try {
    if (isSignInLink) {
      history.replaceState(null, "", "#/");
      await signIn(Object.fromEntries(linkFields));
    } else if (new URLSearchParams(location.search).has("state")) {
      await finishSignIn();
    }
  } catch (error) {
    return showSignIn(`${isSignInLink ? "This link does not work." : "You are not signed in."} ${messageOf(error)}`);
  }
  if (!session) {
    return showSignIn(null);
  }
  try {
    await Promise.all([loadCaller(), followFeed()]);
    frame = new Frame(PAGES, start);
    follow(
      frame.element,
      (cause) => cause !== "own" && frame?.refresh(),
      (change) => change.type !== "commit",
    );
    fill(app, frame.element);
    showPage(frame);
    frame.focus();
  } catch (error) {
    if (session) {
      showStartFailure(error);
    }
  }
}

addEventListener("hashchange", () => {
  closeDialogs();
  if (!frame || location.hash.startsWith("#workspace=")) {
    start();
  } else {
    showPage(frame);
    frame.refresh();
  }
});
addEventListener("signedout", (event) => showSignIn(event.detail));
addEventListener("notrevoked", (event) =>
  toast(`You are signed out here, but the sign-in could not be ended at its issuer. ${event.detail}`, "bad"),
);
addEventListener("unconfirmed", (event) =>
  toast(`A replica has not confirmed this change. It may answer as before until ${formatTime(event.detail)}.`, "warn"),
);
// The browser may keep this page as it is, and show it again on Back, after another page of the tab
// has signed out.
addEventListener("pagehide", () => {
  suspend();
  stopFollowingFeed();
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
addEventListener("changed", () => frame?.refresh());
// Others change things too, most often while this tab is in the background.
addEventListener("focus", catchUp);
// A browser has few connections to one server, so a tab that is not shown holds none.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) {
    stopFollowingFeed();
  } else if (frame) {
    followFeed().then(catchUp);
  }
});

const issuerOfCopy = openSession();
if (issuerOfCopy) {
  beginSignIn(issuerOfCopy).catch((error) => showSignIn(messageOf(error)));
} else {
  start();
}
