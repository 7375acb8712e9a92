// The pieces that every page is made of.

import { fill, h, icon } from "./dom.js";
import { dotted, href } from "./paths.js";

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

export function field(label, name, attributes = {}) {
  return h(
    "label",
    {},
    label,
    h("input", { name, required: true, autocomplete: "off", spellcheck: "false", ...attributes }),
  );
}

export function choice(label, name, options, chosen) {
  const option = (value) => h("option", { selected: value === chosen }, value);
  return h("label", {}, label, h("select", { name }, options.map(option)));
}

/** `submit` gets the fields' values by name, trimmed. If it fails, they stay as they were typed. */
export function form(fields, label, submit, ...more) {
  const problem = h("p", { class: "problem", role: "alert" });
  const buttons = h("div", { class: "buttons" }, h("button", { class: "primary" }, label), more);
  const element = h("form", {}, fields, buttons, problem);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) {
      return;
    }
    element.ariaBusy = "true";
    fill(problem);
    try {
      await submit(Object.fromEntries([...new FormData(element)].map(([name, text]) => [name, text.trim()])));
    } catch (error) {
      fill(problem, error.message);
    }
    element.ariaBusy = null;
  });
  return element;
}

/** A form in a dialog, which closes once `submit` has succeeded. */
export function ask(title, fields, label, submit) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const finish = async (values) => {
    await submit(values);
    dialog.close();
    // The button that opened it may have gone with the change.
    document.querySelector("main").focus({ preventScroll: true });
  };
  fill(
    dialog,
    h("h2", {}, title),
    form(
      fields,
      label,
      finish,
      button("Cancel", () => dialog.close()),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Asks before something is taken away. Enter alone does not do it. */
export function confirm(title, warning, label, act) {
  const dialog = ask(title, h("p", {}, warning), label, act);
  dialog.querySelector(".primary").classList.add("danger");
  dialog.querySelector(".buttons > :last-child").focus();
}

/** `columns` maps each heading to the function that makes its cell. A heading that ends in `#` is over numbers. */
export function table(rows, columns) {
  const align = (title) => title.endsWith("#") && "number";
  const heading = (title) => h("th", { scope: "col", class: align(title) }, title.replace(/#$/, ""));
  const line = (row) =>
    h(
      "tr",
      {},
      Object.entries(columns).map(([title, cell]) => h("td", { class: align(title) }, cell(row))),
    );
  const head = h("thead", {}, h("tr", {}, Object.keys(columns).map(heading)));
  return h("div", { class: "scroll" }, h("table", {}, head, h("tbody", {}, rows.map(line))));
}

/** A table that grows a page at a time. `next` gets the last row so far, and resolves to `{ rows, more }`. */
export async function pagedTable(next, columns, whenEmpty) {
  const [region, all] = [h("div", { class: "region" }), []];
  async function grow() {
    const { rows, more } = await next(all.at(-1));
    all.push(...rows);
    const hadFocus = region.contains(document.activeElement);
    fill(region, all.length ? table(all, columns) : whenEmpty, more && button("Show more", grow));
    if (hadFocus) {
      region.querySelector(":scope > button")?.focus({ preventScroll: true });
    }
  }
  await grow();
  return region;
}

export function section(title, ...body) {
  return h("section", {}, h("h2", {}, title), body);
}

export function code(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  // Only a secure page has a clipboard.
  return h("div", { class: "code" }, h("pre", {}, text), navigator.clipboard && button("Copy", copy));
}

export function mono(text) {
  return text != null && h("code", {}, text);
}

export function muted(text) {
  return h("span", { class: "muted" }, text);
}

const TONES = {
  good: ["committed", "allowed", "accepted", "done", "ok", "passed"],
  bad: ["rejected", "denied", "unverifiable", "refused", "failing", "failed", "cannot-be-shown"],
  warn: ["pending", "unknown", "hidden", "missing", "offered", "no record", "warn"],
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

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function clock(at) {
  return CLOCK.format(new Date(at));
}

export function time(at) {
  return h("time", { datetime: at, title: at }, clock(at));
}

export function count(number) {
  return number?.toLocaleString();
}
