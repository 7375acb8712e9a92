// Secrets that the gateway gives only once. They stand outside the app, so no other page and no
// sign-out takes one away.

/** @import { Credentials } from "./types/api.js" */

import { h, required } from "./dom.js";
import { focusMain } from "./forms.js";
import { button, codeBlock, notice } from "./widgets.js";

const container = required(document.getElementById("secrets"));

/**
 * Shows a secret until the user dismisses it.
 * @param {string} title
 * @param {Record<string, string>} values The secret's parts, by their labels.
 */
export function showSecret(title, values) {
  const rows = Object.entries(values).map(([label, value]) => [h("p", {}, label), codeBlock(value)]);
  const dismiss = button("Dismiss", () => {
    message.remove();
    focusMain();
  });
  const message = notice("good", `${title}. The secret is not shown again.`, rows, dismiss);
  container.prepend(message);
  container.scrollTop = 0;
}

/**
 * Shows a service principal's new credentials until the user dismisses them.
 * @param {string} name
 * @param {Credentials} credentials
 */
export function showCredentials(name, { client_id, client_secret }) {
  showSecret(`The credentials of ${name}`, { "Client id": client_id, "Client secret": client_secret });
}

// While a secret is shown, the browser asks before a reload, or before it leaves for an issuer's
// page.
addEventListener("beforeunload", (event) => {
  if (container.hasChildNodes()) {
    event.preventDefault();
  }
});
