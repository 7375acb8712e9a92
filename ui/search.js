// The search box. While it has text, its results stand in for the tree.

import { get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { dotted, go, href } from "./paths.js";
import { empty, muted, notice } from "./widgets.js";

const LIMIT = 50;
const PAUSE_MS = 150;

function place({ kind, column, text }) {
  const words = kind === "column" ? `column ${column}` : `${kind}${column ? ` on ${column}` : ""}: ${text}`;
  return h("span", { class: "match" }, words);
}

function result({ on, kind, name, matches }) {
  const where = on.length > 1 && muted(dotted(on.slice(0, -1)));
  return h("a", { href: href(on) }, icon(kind), h("span", {}, name, where, matches.slice(0, 2).map(place)));
}

function results({ objects, more }) {
  if (!objects.length) {
    return empty("No match", h("p", {}, "Nothing that you can see has this in a name, column, comment or tag."));
  }
  return [objects.map(result), more && h("p", { class: "muted" }, `The first ${LIMIT}. Type more to narrow them.`)];
}

/** Puts a text in the search box, as if it were typed. With none, it only goes there. */
export function searchFor(text) {
  document.querySelector(".finder")?.dispatchEvent(new CustomEvent("searchfor", { detail: text }));
}

export class Search {
  #input = h("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search", spellcheck: "false" });
  #found = h("nav", { class: "results", "aria-label": "Search results" });
  #tree;
  #pause;
  /** The number of the latest question, and the answer that is shown. */
  #asked = 0;
  #shown;

  /** `reveal` makes the box visible, if it is not. */
  constructor(tree, reveal) {
    this.#tree = tree;
    this.#input.addEventListener("input", () => {
      clearTimeout(this.#pause);
      this.#pause = setTimeout(() => this.refresh(), PAUSE_MS);
    });
    const browse = h("div", { class: "browse" }, this.#found, tree);
    const onsearchfor = ({ detail }) => {
      reveal();
      this.#input.value = detail ?? this.#input.value;
      this.#input.focus();
      this.refresh();
    };
    this.element = h(
      "div",
      { class: "finder", onkeydown: (event) => this.#onKey(event), onsearchfor },
      this.#input,
      browse,
    );
  }

  /** Resolves to what was found for the text that is in the box now. */
  async refresh() {
    clearTimeout(this.#pause);
    const [text, number] = [this.#input.value.trim(), ++this.#asked];
    const answer = text && (await get("/search", { q: text, limit: LIMIT }).catch(({ message }) => ({ message })));
    if (number === this.#asked && JSON.stringify(answer) !== this.#shown) {
      const hadFocus = this.#found.contains(document.activeElement);
      this.#shown = JSON.stringify(answer);
      this.#tree.hidden = text !== "";
      fill(this.#found, text !== "" && (answer.objects ? results(answer) : notice("error", answer.message)));
      if (hadFocus) {
        this.#input.focus();
      }
    }
    return text === this.#input.value.trim() ? answer.objects : undefined;
  }

  async #onKey(event) {
    const stops = [this.#input, ...this.#found.querySelectorAll("a")];
    const at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (at >= 0 && step) {
      event.preventDefault();
      (this.#tree.hidden ? stops[at + step] : this.#tree.querySelector("[tabindex='0']"))?.focus();
    } else if (at >= 0 && event.key === "Escape") {
      searchFor("");
    } else if (at === 0 && event.key === "Enter" && !event.isComposing) {
      const [first] = (await this.refresh()) ?? [];
      if (first) {
        go(href(first.on));
      }
    }
  }
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    searchFor();
  }
});
