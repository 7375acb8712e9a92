// The search box. While it has text, its results stand in for the tree.

import { get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { dotted, href } from "./paths.js";
import { empty, loading, muted } from "./widgets.js";

const LIMIT = 50;
const PAUSE_MS = 150;

function result({ on, kind, name }) {
  return h("a", { href: href(on) }, icon(kind), h("span", {}, name, on.length > 1 && muted(dotted(on.slice(0, -1)))));
}

async function results(text) {
  const { objects, more } = await get("/search", { q: text, limit: LIMIT });
  if (!objects.length) {
    return empty("No match", h("p", {}, "Nothing that you can see has this in its name."));
  }
  return [objects.map(result), more && h("p", { class: "muted" }, `The first ${LIMIT}. Type more to narrow them.`)];
}

export function searchBox(tree) {
  const input = h("input", {
    type: "search",
    placeholder: "Search  ( / )",
    "aria-label": "Search",
    spellcheck: "false",
  });
  const found = h("nav", { class: "results", "aria-label": "Search results" });
  let pending;

  function update() {
    const text = input.value.trim();
    tree.hidden = text !== "";
    fill(found, text !== "" && loading(() => results(text)));
  }

  function move(event) {
    const stops = [input, ...found.querySelectorAll("a")];
    const at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (at >= 0 && step) {
      event.preventDefault();
      (tree.hidden ? stops[at + step] : tree.querySelector("[tabindex='0']"))?.focus();
    } else if (at >= 0 && event.key === "Escape") {
      input.value = "";
      input.focus();
      update();
    } else if (at === 0 && event.key === "Enter") {
      stops[1]?.click();
    }
  }

  input.addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(update, PAUSE_MS);
  });
  return h("div", { class: "finder", onkeydown: move }, input, h("div", { class: "browse" }, found, tree));
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    document.querySelector(".finder > input")?.focus();
  }
});
