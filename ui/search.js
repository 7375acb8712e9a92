// The search box. While it has text, its results take the tree's place.

/** @import * as Api from "./types/api.js" */

import { get } from "./api.js";
import { fill, find, findAll, h, icon } from "./dom.js";
import { dotted, navigate, objectHref } from "./paths.js";
import { messageOf } from "./session.js";
import { empty, muted, notice } from "./widgets.js";

/**
 * What came of a search: its results, or the message of its error.
 * @typedef {Api.SearchResults | { error: string }} Outcome
 */

const MAX_RESULTS = 50;
const DEBOUNCE_MS = 150;

/**
 * A label that says where in an object the text was found.
 * @param {Api.Match} match
 */
function matchLabel({ kind, column, text }) {
  const words = kind === "column" ? `column ${column}` : `${kind}${column ? ` on ${column}` : ""}: ${text}`;
  return h("span", { class: "match" }, words);
}

/** @param {Api.SearchResults["objects"][number]} result */
function resultLink({ on, kind, name, matches = [] }) {
  const parent = on.length > 1 && muted(dotted(on.slice(0, -1)));
  return h("a", { href: objectHref(on) }, icon(kind), h("span", {}, name, parent, matches.slice(0, 2).map(matchLabel)));
}

/** @param {Outcome} outcome */
function resultList(outcome) {
  if ("error" in outcome) {
    return notice("error", outcome.error);
  }
  if (!outcome.objects.length) {
    return empty("No match", h("p", {}, "Nothing that you can see has this in a name, column, comment or tag."));
  }
  return [
    outcome.objects.map(resultLink),
    outcome.more && h("p", { class: "muted" }, `The first ${MAX_RESULTS}. Type more to narrow them.`),
  ];
}

/**
 * @param {string} text
 * @returns {Promise<Outcome>}
 */
function search(text) {
  return get("/search", { q: text, limit: MAX_RESULTS }).catch((error) => ({ error: messageOf(error) }));
}

/**
 * Moves the focus to the search box.
 * @param {string} [text] A text to put there, as if it were typed.
 */
export function searchFor(text) {
  document.querySelector(".finder")?.dispatchEvent(new CustomEvent("searchfor", { detail: text }));
}

/** The search box, above either its results or the tree. */
export class Search {
  #input = h("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search", spellcheck: "false" });
  #results = h("nav", { class: "results", "aria-label": "Search results" });
  #tree;
  /** @type {number | undefined} */
  #debounceTimer;
  /** The number of the latest search. The answer to an earlier one is not shown. */
  #latestSearch = 0;
  /** The outcome that is shown, as JSON. An equal one is not drawn again. */
  #shownJson = "";

  /**
   * @param {HTMLElement} tree What to show while the box is empty.
   * @param {() => void} reveal Makes the box visible, if it is not.
   */
  constructor(tree, reveal) {
    this.#tree = tree;
    this.element = h("div", { class: "finder" }, this.#input, h("div", { class: "browse" }, this.#results, tree));
    this.#input.addEventListener("input", () => {
      clearTimeout(this.#debounceTimer);
      this.#debounceTimer = setTimeout(() => this.refresh(), DEBOUNCE_MS);
    });
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.element.addEventListener("searchfor", ({ detail }) => {
      reveal();
      this.#input.value = detail ?? this.#input.value;
      this.#input.focus();
      this.refresh();
    });
  }

  /**
   * Searches for the text in the box. It resolves to the objects found, or to none if the text has
   * changed meanwhile.
   */
  async refresh() {
    clearTimeout(this.#debounceTimer);
    const text = this.#input.value.trim();
    const searchNumber = ++this.#latestSearch;
    const outcome = text ? await search(text) : null;
    if (searchNumber === this.#latestSearch && JSON.stringify(outcome) !== this.#shownJson) {
      const hadFocus = this.#results.contains(document.activeElement);
      this.#shownJson = JSON.stringify(outcome);
      this.#tree.hidden = outcome !== null;
      fill(this.#results, outcome && resultList(outcome));
      if (hadFocus) {
        this.#input.focus();
      }
    }
    const isCurrent = text === this.#input.value.trim();
    return isCurrent && outcome && "objects" in outcome ? outcome.objects : [];
  }

  /** @param {KeyboardEvent} event */
  async #onKey(event) {
    const focusable = [this.#input, ...findAll(this.#results, "a")];
    const index = event.target instanceof HTMLElement ? focusable.indexOf(event.target) : -1;
    if (index < 0) {
      return;
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const next = this.#tree.hidden ? focusable[index + step] : find(this.#tree, "[tabindex='0']");
      next?.focus();
    } else if (event.key === "Escape") {
      searchFor("");
    } else if (index === 0 && event.key === "Enter" && !event.isComposing) {
      const [first] = await this.refresh();
      if (first) {
        navigate(objectHref(first.on));
      }
    }
  }
}

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    searchFor();
  }
});
