// The sign-in page.

/** @import { IssuerList } from "./types/sign-in.js" */
/** @import { FormValues } from "./forms.js" */

import { fill, find, h } from "./dom.js";
import { field, form } from "./forms.js";
import { beginSignIn, lastWorkspace, request, signIn } from "./session.js";
import { button, notice } from "./widgets.js";

/** @typedef {"issuer" | "client" | "token"} SignInMethod */

/** Lists the issuers that people can sign in through. After a failure it lists none. */
async function listIssuers() {
  try {
    /** @type {IssuerList} */
    const { issuers } = await request("/api/v1/sign-in");
    return issuers;
  } catch {
    return [];
  }
}

/**
 * The page that signs in through an issuer, with client credentials, or with a token.
 * @param {string | null} reason An error to show on it.
 * @param {() => void} onSignedIn
 */
export async function signInPage(reason, onSignedIn) {
  const issuers = await listIssuers();
  const card = h("div", { class: "card" });
  const workspaceField = field("Workspace", "workspace", { value: lastWorkspace() });
  /** @param {string} issuer */
  const issuerButton = (issuer) => button(`Sign in with ${issuer}`, () => beginSignIn(issuer), { class: "primary" });

  /** @param {FormValues} values */
  async function submit(values) {
    await signIn(values);
    onSignedIn();
  }

  /** @param {SignInMethod} method */
  function show(method) {
    /**
     * @param {string} label
     * @param {SignInMethod} other
     */
    const switchButton = (label, other) => other !== method && button(label, () => show(other), { class: "quiet" });
    const switches = [
      issuers.length > 0 && switchButton("Sign in as yourself", "issuer"),
      switchButton("Use client credentials", "client"),
      switchButton("Use a token", "token"),
    ];
    const credentialFields =
      method === "token"
        ? field("Token", "token", { type: "password" })
        : [field("Client id", "client_id"), field("Client secret", "client_secret", { type: "password" })];
    fill(
      card,
      h("h1", { class: "brand" }, h("img", { src: "ui/icon.svg", alt: "" }), "Sign in to icefront"),
      reason && notice("error", reason),
      method === "issuer"
        ? [issuers.map(issuerButton), h("div", { class: "buttons" }, switches)]
        : form([workspaceField, credentialFields], "Sign in", submit, switches),
    );
    requestAnimationFrame(() => {
      if (!card.contains(document.activeElement)) {
        find(card, "input, button")?.focus();
      }
    });
  }

  show(issuers.length ? "issuer" : "client");
  return h("main", { class: "sign-in" }, card);
}
