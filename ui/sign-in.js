import { fill, h } from "./dom.js";
import { field, form } from "./forms.js";
import { beginSignIn, lastWorkspace, request, signIn } from "./session.js";
import { button, notice } from "./widgets.js";

export async function signInPage(reason, done) {
  const { issuers } = await request("/api/v1/sign-in").catch(() => ({ issuers: [] }));
  const card = h("div", { class: "card" });
  const workspace = field("Workspace", "workspace", { value: lastWorkspace() });
  const through = (issuer) => button(`Sign in with ${issuer}`, () => beginSignIn(issuer), { class: "primary" });

  async function submit(values) {
    await signIn(values);
    done();
  }

  /** `way` is `issuer`, `client` or `token`. */
  function show(way) {
    const other = (label, next) => way !== next && button(label, () => show(next), { class: "quiet" });
    const others = [
      issuers.length > 0 && other("Sign in as yourself", "issuer"),
      other("Use client credentials", "client"),
      other("Use a token", "token"),
    ];
    const proof =
      way === "token"
        ? field("Token", "token", { type: "password" })
        : [field("Client id", "client_id"), field("Client secret", "client_secret", { type: "password" })];
    fill(
      card,
      h("h1", { class: "brand" }, h("img", { src: "ui/icon.svg", alt: "" }), "Sign in to icefront"),
      reason && notice("error", reason),
      way === "issuer"
        ? [issuers.map(through), h("div", { class: "buttons" }, others)]
        : form([workspace, proof], "Sign in", submit, others),
    );
    requestAnimationFrame(() => card.contains(document.activeElement) || card.querySelector("input, button").focus());
  }

  show(issuers.length ? "issuer" : "client");
  return h("main", { class: "sign-in" }, card);
}
