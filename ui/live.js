// Keeps what is open up to date: as the feed goes on, on a return to the window, and after the
// user's own changes.

/** @import * as Api from "./types/api.js" */
/** @import { Content } from "./dom.js" */
/** @import { Reload } from "./widgets.js" */

import { waitForChanges } from "./api.js";
import { fill, h } from "./dom.js";
import { endOfPress } from "./place.js";
import { statusOf } from "./session.js";
import { button, loading, notice } from "./widgets.js";

/**
 * Why a view is brought up to date: the user has changed something, the feed has a change, or
 * anything may have happened.
 * @typedef {"own" | "feed" | "return"} Cause
 */

/**
 * Says whether a change in the feed bears on a view.
 * @typedef {(change: Api.FeedChange) => boolean} Concern
 */

/** @typedef {{ element: HTMLElement, update: (cause: Cause) => unknown, concerns: Concern }} View */

/** The least time between two updates for the feed, however busy a table is. */
const PAUSE_MS = 2000;
const RETRY_MS = 10_000;

/** @type {View[]} */
let views = [];
let following = new AbortController();

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Has `update` called for as long as an element is on the page.
 * @param {HTMLElement} element
 * @param {View["update"]} update
 * @param {Concern} concerns
 */
export function follow(element, update, concerns) {
  views.push({ element, update, concerns });
}

/**
 * @param {Cause} cause
 * @param {Api.FeedChange[]} changes
 */
async function updateViews(cause, changes = []) {
  // An update may leave the page, which would close the dialog.
  while (cause !== "own" && document.querySelector("dialog[open]")) {
    await sleep(200);
  }
  views = views.filter((view) => view.element.isConnected);
  const concerned = views.filter((view) => cause !== "feed" || changes.some(view.concerns));
  await Promise.allSettled(concerned.map((view) => view.update(cause)));
}

/** Draws the open page again after the user has changed something, and keeps the user's place. */
export function refreshPage() {
  return updateViews("own");
}

/**
 * Like `loading`, for a region that stays up to date. While the user is at work in it, it only
 * offers to.
 * @param {(reload: Reload) => Content | Promise<Content>} render
 * @param {Concern} concerns
 */
export function live(render, concerns) {
  const offer = h("div", { hidden: true });
  let isInUse = false;
  /** @type {Reload} */
  let reload;
  /** @type {HTMLElement | undefined} */
  let drawn;
  const region = loading((again) => {
    reload = again;
    isInUse = false;
    offer.hidden = true;
    // Parts of it load by themselves, and the page would jump up meanwhile.
    drawn?.style.setProperty("min-height", `${drawn.offsetHeight}px`);
    return render(again);
  });
  drawn = region;

  /** @param {Event} event */
  const noteUse = ({ type, target }) => {
    isInUse ||= type === "input" || (target instanceof Element && target.closest("button") !== null);
  };
  region.addEventListener("input", noteUse, { capture: true });
  region.addEventListener("click", noteUse, { capture: true });

  /** @param {Cause} cause */
  async function update(cause) {
    if (cause === "own") {
      return reload();
    }
    if (!isInUse) {
      await reload(() => !isInUse);
    }
    if (isInUse && cause === "feed") {
      await endOfPress(region);
      fill(offer, notice("info", "This has changed since it was drawn", button("Show what is new", reload)));
      offer.hidden = false;
    }
  }
  follow(region, update, concerns);
  return [offer, region];
}

/**
 * @param {string} start
 * @param {AbortSignal} signal
 */
async function followFrom(start, signal) {
  let after = start;
  /** @type {Api.FeedChange[]} */
  let earlier = [];
  while (!signal.aborted) {
    try {
      // Counts and columns are worked out just after a commit, so each change is looked at twice.
      const { changes, next, more } = await waitForChanges(after, earlier.length ? 0 : 25, signal);
      after = more ? "now" : next;
      if (more || changes.length || earlier.length) {
        await updateViews(more ? "return" : "feed", [...earlier, ...changes]);
        await sleep(PAUSE_MS);
      }
      earlier = changes;
    } catch (error) {
      after = statusOf(error) === 410 ? "now" : after;
      await sleep(RETRY_MS);
    }
  }
}

export function stopFollowingFeed() {
  following.abort();
}

/** Begins to follow the feed. It resolves once no later change can be missed. */
export async function followFeed() {
  stopFollowingFeed();
  following = new AbortController();
  const { signal } = following;
  const end = await waitForChanges("now", 0, signal).catch(() => undefined);
  followFrom(end?.next ?? "now", signal);
}

/** Brings the open page up to date, after a time in which the user has been elsewhere. */
export function catchUp() {
  return updateViews("return");
}
