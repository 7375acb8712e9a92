// Fields, forms and dialogs.

import { fill, h } from "./dom.js";
import { button } from "./widgets.js";

export function field(label, name, attributes = {}) {
  return h(
    "label",
    {},
    label,
    h("input", { name, required: true, autocomplete: "off", spellcheck: "false", ...attributes }),
  );
}

export function checkbox(label, name, attributes = {}) {
  return h("label", { class: "consent" }, h("input", { type: "checkbox", name, ...attributes }), label);
}

/** The names in a field that has commas between them. */
export function splitNames(text) {
  return text
    .split(",")
    .map((one) => one.trim())
    .filter(Boolean);
}

/** The empty option reads "any". */
export function choice(label, name, options, chosen) {
  const option = (value) => h("option", { value, selected: value === chosen }, value || "any");
  return h("label", {}, label, h("select", { name }, options.map(option)));
}

export function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, text]) => [name, text.trim()]));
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
      await submit(valuesOf(element));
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
    document.querySelector("main")?.focus({ preventScroll: true });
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

/** Says something that takes longer to read than a toast stays. */
export function tell(title, paragraphs) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const close = button("Close", () => dialog.close());
  const body = h(
    "form",
    {},
    paragraphs.map((text) => h("p", {}, text)),
    h("div", { class: "buttons" }, close),
  );
  document.body.append(fill(dialog, h("h2", {}, title), body));
  dialog.showModal();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.close();
  }
}

/** Asks before something is taken away. Enter alone does not do it. */
export function confirm(title, warning, label, act) {
  const dialog = ask(title, h("p", {}, warning), label, act);
  dialog.querySelector(".primary").classList.add("danger");
  dialog.querySelector(".buttons > :last-child").focus();
}
