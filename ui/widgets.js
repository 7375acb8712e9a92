// The pieces that every page is made of.

import { managesWorkspace } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { dotted, href, principalHref } from "./paths.js";

/** A region that shows that it is loading, and then what `render` resolves to, or its error. `render` gets a reload. */
export function loading(render) {
  const region = h("div", { class: "region" }, h("p", { class: "loading" }, "Loading…"));
  async function reload() {
    const hadFocus = region.contains(document.activeElement);
    region.setAttribute("aria-busy", "true");
    try {
      fill(region, await render(reload));
    } catch (error) {
      const title = error.status === 404 ? "This does not exist, or you may not see it" : "This could not be loaded";
      fill(region, notice("error", title, h("p", {}, error.message), button("Try again", reload)));
    }
    region.removeAttribute("aria-busy");
    if (hadFocus) {
      region.tabIndex = -1;
      region.focus();
    }
  }
  reload();
  return region;
}

export function notice(tone, title, ...body) {
  return h("div", { class: `notice ${tone}`, role: tone === "error" ? "alert" : "note" }, h("strong", {}, title), body);
}

export function empty(title, ...body) {
  return h("div", { class: "empty" }, h("strong", {}, title), body);
}

export function toast(text, tone = "good") {
  const note = h("p", { class: `toast ${tone}` }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 10_000);
}

/** It ignores clicks while its action runs, and shows a failure. */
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
      toast(error.message, "bad");
    }
    element.ariaBusy = null;
  });
  return element;
}

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.tabIndex = target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight ? 0 : -1;
  }
});

/** An element that the keyboard stops at when it has more than fits. */
export function scrolling(...description) {
  const element = h(...description);
  overflow.observe(element);
  return element;
}

export function section(title, ...body) {
  return h("section", {}, h("h2", {}, title), body);
}

/** Those with no value are left out. */
export function facts(all) {
  const fact = ([name, value]) => Boolean(value) && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, Object.entries(all).map(fact));
}

export function code(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  // Only a secure page has a clipboard.
  return h("div", { class: "code" }, scrolling("pre", {}, text), navigator.clipboard && button("Copy", copy));
}

export function mono(text) {
  return text != null && h("code", {}, text);
}

export function muted(text) {
  return h("span", { class: "muted" }, text);
}

const TONES = {
  good: ["committed", "allowed", "accepted", "done", "ok", "passed"],
  bad: [
    "rejected",
    "denied",
    "unverifiable",
    "refused",
    "failing",
    "failed",
    "cannot-be-shown",
    "disabled",
    "ended",
    "no table",
  ],
  warn: ["pending", "unknown", "uncertain", "hidden", "missing", "offered", "no record", "warn", "not on main"],
};

/** A number of rows, which delete files can make an upper bound. */
export function rowCount(rows, isExact) {
  return rows == null || isExact ? count(rows) : `at most ${count(rows)}`;
}

export function badge(word) {
  return h("span", { class: `badge ${Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? ""}` }, word);
}

export function link(on, kind, text = on.length ? dotted(on) : "the workspace") {
  return h("a", { href: href(on), class: "object" }, kind && icon(kind), text);
}

/** Only a manager of the workspace has a page to go to. */
export function who(name, kind) {
  const parts = [kind && icon(kind), name];
  return (
    name &&
    h(managesWorkspace() ? "a" : "span", { href: managesWorkspace() && principalHref(name), class: "object" }, parts)
  );
}

export function forManagers(title, of = "workspace") {
  return empty(title, h("p", {}, `It takes MANAGE on the ${of}.`));
}

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function clock(at) {
  return CLOCK.format(new Date(at));
}

export function time(at) {
  return h("time", { datetime: at, title: at }, clock(at));
}

/** A time that says so once it has come. */
export function deadline(at) {
  const [element, left] = [h("span", {}, time(at)), new Date(at) - Date.now()];
  if (left < 24 * 3_600_000) {
    setTimeout(() => element.append(" ", badge("ended")), left);
  }
  return element;
}

export function count(number) {
  return number?.toLocaleString();
}
