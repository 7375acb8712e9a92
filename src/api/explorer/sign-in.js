import { lastWorkspace, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { button, field, form, notice } from "./widgets.js";

export function signInPage(reason, done) {
  const card = h("div", { class: "card" });
  const workspace = field("Workspace", "workspace", { value: lastWorkspace(), autofocus: true });

  async function submit(values) {
    await signIn(values);

    done();
  }

  function show(withToken) {
    const proof = withToken
      ? field("Token", "token", { type: "password" })
      : [field("Client id", "client_id"), field("Client secret", "client_secret", { type: "password" })];
    const other = button(withToken ? "Use client credentials" : "Use a token", () => show(!withToken), {
      class: "quiet",
    });
    fill(
      card,
      h("h1", { class: "brand" }, h("img", { src: "ui/icon.svg", alt: "" }), "Sign in to icefront"),
      reason && notice("error", reason),
      form([workspace, proof], "Sign in", submit, other),
    );
    workspace.control.focus();
  }

  show(false);
  return h("main", { class: "sign-in" }, card);
}
