// Secrets that the gateway gives only once. They stand outside the app, so no other page and no sign-out takes one away.

import { h } from "./dom.js";
import { button, code, notice } from "./widgets.js";

const shelf = document.getElementById("secrets");

/** Shows `values` by their labels, until the user dismisses them. */
export function showSecret(title, values) {
  const rows = Object.entries(values).map(([label, value]) => [h("p", {}, label), code(value)]);
  const dismiss = button("Dismiss", () => {
    note.remove();
    document.querySelector("main")?.focus({ preventScroll: true });
  });
  const note = notice("good", `${title}. The secret is not shown again.`, rows, dismiss);
  shelf.prepend(note);
  shelf.scrollTop = 0;
}

export function showCredentials(name, { client_id, client_secret }) {
  showSecret(`The credentials of ${name}`, { "Client id": client_id, "Client secret": client_secret });
}

// The browser then asks before a reload, or before it leaves for an issuer's page.
addEventListener("beforeunload", (event) => {
  if (shelf.hasChildNodes()) {
    event.preventDefault();
  }
});
