// The pieces that every page is made of.

/** @import * as Api from "./types/api.js" */
/** @import { Attributes, Content, IconName } from "./dom.js" */

import { managesWorkspace } from "./api.js";
import { h, icon, required } from "./dom.js";
import { dotted, objectHref, principalHref } from "./paths.js";
import { endOfPress, redraw } from "./place.js";
import { messageOf, statusOf } from "./session.js";

/**
 * A function that loads and draws a region of the page again. `mayDraw` is asked once it has loaded.
 * @typedef {(mayDraw?: () => boolean) => Promise<void>} Reload
 */

const DAY_MS = 24 * 3_600_000;

/**
 * A region that shows that it is loading, and then what `render` resolves to, or its error.
 * @param {(reload: Reload) => Content | Promise<Content>} render
 */
export function loading(render) {
  const region = h("div", { class: "region" }, h("p", { class: "loading" }, "Loading…"));
  let latestLoad = 0;
  /** @type {Reload} */
  async function reload(mayDraw = () => true) {
    const load = ++latestLoad;
    region.setAttribute("aria-busy", "true");
    /** @type {Content} */
    let content;
    try {
      content = await render(reload);
    } catch (error) {
      const title = statusOf(error) === 404 ? "This does not exist, or you may not see it" : "This could not be loaded";
      content = notice("error", title, h("p", {}, messageOf(error)), button("Try again", reload));
    }
    await endOfPress(region);
    if (load === latestLoad) {
      region.removeAttribute("aria-busy");
      if (mayDraw()) {
        redraw(region, content);
      }
    }
  }
  reload();
  return region;
}

/**
 * A box with a message that stays on the page.
 * @param {"good" | "info" | "error"} tone
 * @param {string} title
 * @param {Content[]} body
 */
export function notice(tone, title, ...body) {
  return h("div", { class: `notice ${tone}`, role: tone === "error" ? "alert" : "note" }, h("strong", {}, title), body);
}

/**
 * A placeholder that says why there is nothing to show.
 * @param {string} title
 * @param {Content[]} body
 */
export function empty(title, ...body) {
  return h("div", { class: "empty" }, h("strong", {}, title), body);
}

/**
 * A placeholder for what only a manager may see.
 * @param {string} title
 * @param {Api.ObjectKind} kind What the caller would have to manage.
 */
export function forManagers(title, kind = "workspace") {
  return empty(title, h("p", {}, `It takes MANAGE on the ${kind}.`));
}

/**
 * Shows a message for a few seconds.
 * @param {string} text
 * @param {"good" | "warn" | "bad"} tone
 */
export function toast(text, tone = "good") {
  const message = h("p", { class: `toast ${tone}` }, text);
  required(document.getElementById("toasts")).append(message);
  setTimeout(() => message.remove(), tone === "good" ? 4000 : 10_000);
}

/**
 * A button. It ignores clicks while its action runs, and shows a failure in a toast.
 * @param {Content} label
 * @param {() => unknown} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", async (event) => {
    event.stopPropagation();
    if (element.ariaBusy) {
      return;
    }
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    element.ariaBusy = null;
  });
  return element;
}

/**
 * Some buttons side by side.
 * @param {Content[]} buttons
 */
export function buttonRow(...buttons) {
  return h("div", { class: "buttons" }, buttons);
}

const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const overflows = target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight;
    target.setAttribute("tabindex", overflows ? "0" : "-1");
  }
});

/**
 * Makes an element a tab stop whenever it has more than fits, so that the keyboard can scroll it.
 * @param {HTMLElement} element
 */
export function scrollable(element) {
  overflowObserver.observe(element);
  return element;
}

/**
 * A section with a heading.
 * @param {string} title
 * @param {Content[]} body
 */
export function section(title, ...body) {
  return h("section", {}, h("h2", {}, title), body);
}

/**
 * A list of values by their labels. A label with no value is left out.
 * @param {Record<string, Content>} values
 */
export function facts(values) {
  const items = Object.entries(values)
    .filter(([, value]) => value)
    .map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)));
  return h("dl", { class: "facts" }, items);
}

/**
 * Puts commas between some items.
 * @param {Content[]} items
 * @returns {Content}
 */
export function commaSeparated(items) {
  return items.map((item, index) => [index > 0 && ", ", item]);
}

/**
 * A block of code, with a button that copies it.
 * @param {string} text
 */
export function codeBlock(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  // Only a secure page has a clipboard.
  return h("div", { class: "code" }, scrollable(h("pre", {}, text)), navigator.clipboard && button("Copy", copy));
}

/**
 * A text in the font of code, or nothing if there is no text.
 * @param {string | null | undefined} text
 */
export function mono(text) {
  return text != null && h("code", {}, text);
}

/**
 * A snapshot's id, which is never broken across lines.
 * @param {string} id
 */
export function snapshotId(id) {
  return h("code", { class: "whole" }, id);
}

/**
 * A text in a quieter colour.
 * @param {Content} text
 */
export function muted(text) {
  return h("span", { class: "muted" }, text);
}

/** The words that give a badge each colour. */
const BADGE_TONES = {
  good: ["committed", "allowed", "accepted", "done", "ok", "passed"],
  bad: [
    "rejected",
    "conflict",
    "denied",
    "unverifiable",
    "refused",
    "failing",
    "failed",
    "cannot-be-shown",
    "disabled",
    "ended",
    "no table",
    "stopped",
  ],
  warn: [
    "pending",
    "queued",
    "unknown",
    "uncertain",
    "hidden",
    "missing",
    "offered",
    "no record",
    "warn",
    "not on main",
    "undone",
    "partly undone",
  ],
};

/**
 * A badge for a status, coloured by its word.
 * @param {string} word
 */
export function badge(word) {
  const [tone = ""] = Object.entries(BADGE_TONES).find(([, words]) => words.includes(word)) ?? [];
  return h("span", { class: `badge ${tone}` }, word);
}

/**
 * Says in words what a rule, a restriction or a setting on an object reaches.
 * @param {Api.ObjectPath} on
 */
export function reachOf(on) {
  if (on.length > 2) {
    return `the table ${dotted(on)}`;
  }
  return `every table in the ${on.length ? `${["catalog", "schema"][on.length - 1]} ${dotted(on)}` : "workspace"}`;
}

/**
 * A link to an object's page.
 * @param {Api.ObjectPath} on
 * @param {IconName} [kind]
 */
export function objectLink(on, kind, text = on.length ? dotted(on) : "the workspace") {
  return h("a", { href: objectHref(on), class: "object" }, kind && icon(kind), text);
}

/**
 * A principal's name. It is a link only for a manager of the workspace, since no one else may see
 * its page.
 * @param {string | null | undefined} name
 * @param {Api.PrincipalKind} [kind]
 */
export function principalLink(name, kind) {
  if (!name) {
    return null;
  }
  const label = [kind && icon(kind), name];
  return managesWorkspace()
    ? h("a", { href: principalHref(name), class: "object" }, label)
    : h("span", { class: "object" }, label);
}

const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * Writes a time in the user's locale and time zone.
 * @param {Api.Time | number} at
 */
export function formatTime(at) {
  return TIME_FORMAT.format(new Date(at));
}

/**
 * A time, with its exact value as a tooltip.
 * @param {Api.Time} at
 */
export function time(at) {
  return h("time", { datetime: at, title: at }, formatTime(at));
}

/**
 * The time at which something ends. If that is within a day, it gets the badge "ended" when it
 * comes.
 * @param {Api.Time} at
 */
export function deadline(at) {
  const element = h("span", {}, time(at));
  const remainingMs = Date.parse(at) - Date.now();
  if (remainingMs < DAY_MS) {
    setTimeout(() => element.append(" ", badge("ended")), remainingMs);
  }
  return element;
}

/**
 * Writes a number in the user's locale, if there is one.
 * @param {number | null | undefined} number
 */
export function formatCount(number) {
  return number?.toLocaleString();
}

/**
 * Writes a number of rows, which delete files can make an upper bound.
 * @param {number | null | undefined} rows
 * @param {boolean | null | undefined} isExact
 */
export function formatRowCount(rows, isExact) {
  return rows == null || isExact ? formatCount(rows) : `at most ${formatCount(rows)}`;
}

/**
 * Writes a number of bytes, if there is one, in a unit that suits it.
 * @param {number | null | undefined} bytes
 */
export function formatSize(bytes) {
  if (bytes == null) {
    return undefined;
  }
  const units = ["bytes", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}
