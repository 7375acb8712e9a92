// Fields, forms and dialogs.

/** @import { Attributes, Content } from "./dom.js" */

import { fill, find, findAll, h, required } from "./dom.js";
import { noteFocus } from "./place.js";
import { messageOf, statusOf } from "./session.js";
import { button, toast } from "./widgets.js";

/**
 * A form's values by their fields' names, trimmed unless a field has `data-exact`. A disabled field and an unticked checkbox have
 * none.
 * @typedef {Record<string, string>} FormValues
 */

/**
 * A text field with its label. It is required unless `attributes` say otherwise.
 * @param {string} label
 * @param {string} name
 * @param {Attributes} attributes
 */
export function field(label, name, attributes = {}) {
  const input = h("input", { name, required: true, autocomplete: "off", spellcheck: "false", ...attributes });
  return h("label", {}, label, input);
}

/**
 * A checkbox with its label.
 * @param {string} label
 * @param {string} name
 * @param {Attributes} attributes
 */
export function checkbox(label, name, attributes = {}) {
  return h("label", { class: "consent" }, h("input", { type: "checkbox", name, ...attributes }), label);
}

/**
 * A drop-down list with its label. The empty option reads "any".
 * @param {string} label
 * @param {string} name
 * @param {string[]} values
 * @param {string} [selected]
 */
export function dropdown(label, name, values, selected) {
  const options = values.map((value) => h("option", { value, selected: value === selected }, value || "any"));
  return h("label", {}, label, h("select", { name }, options));
}

/**
 * Returns the input of a `field`, or the list of a `dropdown`.
 * @param {HTMLLabelElement} label
 */
export function controlOf(label) {
  return required(label.querySelector("input") ?? label.querySelector("select"));
}

/**
 * A field for a column's name, in which a space at either end counts.
 * @param {string} label
 * @param {string} name
 * @param {string | null} [value]
 */
export function columnField(label, name, value) {
  return field(label, name, { value, "data-exact": true });
}

/** @type {Record<string, number>} */
const MINUTES_PER_UNIT = { m: 1, h: 60, d: 24 * 60, w: 7 * 24 * 60 };

/**
 * A field named `duration`, for how long something is to last.
 * @param {string} label
 */
export function durationField(label) {
  return field(label, "duration", { required: false, placeholder: "no end, or 30m, 12h, 7d" });
}

/**
 * Returns when something ends that lasts for a duration such as `7d`. With an empty duration, it has
 * no end.
 * @param {string} duration
 */
export function expiryAfter(duration) {
  if (!duration) {
    return undefined;
  }
  const match = duration.match(/^(\d+) *(m|h|d|w)(?:in|inutes?|ours?|ays?|eeks?)?$/);
  const end = match && new Date(Date.now() + Number(match[1]) * MINUTES_PER_UNIT[match[2]] * 60_000);
  // RFC 3339 has four digits for the year. A date that overflows has the year NaN, which fails this
  // test too.
  if (end && end.getUTCFullYear() <= 9999) {
    return end.toISOString();
  }
  throw new Error("Write how long it lasts as 30m, 12h, 7d or 2w, or leave that empty.");
}

/**
 * Splits the names in a field that has commas between them.
 * @param {string} text
 */
export function splitNames(text) {
  return text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
}

/**
 * Reads a form's values.
 * @param {HTMLFormElement} form
 * @returns {FormValues}
 */
export function valuesOf(form) {
  const exact = findAll(form, "[data-exact]").map((control) => control.getAttribute("name"));
  const entries = [...new FormData(form)];
  return Object.fromEntries(
    entries.map(([name, value]) => [name, exact.includes(name) ? `${value}` : `${value}`.trim()]),
  );
}

/**
 * A form. If `submit` fails, the form shows the error, and its fields stay as they were typed.
 * @param {Content} fields
 * @param {string} submitLabel
 * @param {(values: FormValues) => unknown} submit
 * @param {Content[]} otherButtons
 */
export function form(fields, submitLabel, submit, ...otherButtons) {
  const problem = h("p", { class: "problem", role: "alert" });
  const buttons = h("div", { class: "buttons" }, h("button", { class: "primary" }, submitLabel), otherButtons);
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
      fill(problem, messageOf(error));
      // The form may have been drawn again meanwhile.
      if (problem.isConnected) {
        problem.scrollIntoView({ block: "nearest" });
      } else {
        toast(messageOf(error), "bad");
      }
    }
    element.ariaBusy = null;
  });
  return element;
}

/**
 * A box to type a name in, in place and with no dialog. Enter submits it, and Escape gives up.
 * @param {string} label
 * @param {string} value
 * @param {(name: string) => Promise<void>} submit
 * @param {() => void} close
 */
export function nameEditor(label, value, submit, close) {
  const input = h("input", { value, "aria-label": label, placeholder: label, spellcheck: "false" });
  const problem = h("p", { class: "problem", role: "alert" });
  const editor = h("div", { class: "editor", onclick: (event) => event.stopPropagation() }, input, problem);
  input.addEventListener("keydown", async (event) => {
    event.stopPropagation();
    if (event.key === "Escape" || (event.key === "Enter" && input.value === value)) {
      close();
    } else if (event.key === "Enter" && !event.isComposing && !input.readOnly) {
      input.readOnly = true;
      await submit(input.value.trim()).then(close, (error) => {
        fill(problem, messageOf(error));
        // The object may be about to leave the page, and this box with it.
        if (statusOf(error) === 404 || statusOf(error) === 409) {
          toast(messageOf(error), "bad");
        }
      });
      input.readOnly = false;
    }
  });
  queueMicrotask(() => {
    input.focus();
    input.select();
  });
  return editor;
}

/** Moves the focus to the page, for when the element that had it may be gone. */
export function focusMain() {
  document.querySelector("main")?.focus({ preventScroll: true });
}

/**
 * Opens a modal dialog, which leaves the document when it closes.
 * @param {string} title
 * @param {Content} body
 */
function openDialog(title, body) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), body);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Opens a form in a dialog, which closes once `submit` has succeeded.
 * @param {string} title
 * @param {Content} fields
 * @param {string} submitLabel
 * @param {(values: FormValues) => unknown} submit
 */
export function formDialog(title, fields, submitLabel, submit) {
  const restoreFocus = noteFocus(document.querySelector("main") ?? document.body);
  /** @param {FormValues} values */
  const submitAndClose = async (values) => {
    await submit(values);
    dialog.close();
    if (!restoreFocus()) {
      focusMain();
    }
  };
  const cancel = button("Cancel", () => dialog.close());
  const dialog = openDialog(title, form(fields, submitLabel, submitAndClose, cancel));
  return dialog;
}

/**
 * Opens a dialog with a message that takes longer to read than a toast stays.
 * @param {string} title
 * @param {string[]} paragraphs
 */
export function messageDialog(title, paragraphs) {
  const message = paragraphs.map((text) => h("p", {}, text));
  const close = button("Close", () => dialog.close());
  const dialog = openDialog(title, h("form", {}, message, h("div", { class: "buttons" }, close)));
}

/**
 * Marks a form dialog's action as dangerous, and moves the focus to Cancel, so that Enter alone
 * does not do it.
 * @param {HTMLDialogElement} dialog
 */
export function markDangerous(dialog) {
  required(find(dialog, ".primary")).classList.add("danger");
  required(find(dialog, ".buttons > :last-child")).focus();
}

/**
 * Opens a dialog that asks before something is taken away.
 * @param {string} title
 * @param {string} warning
 * @param {string} actionLabel
 * @param {() => unknown} action
 */
export function confirmDialog(title, warning, actionLabel, action) {
  markDangerous(formDialog(title, h("p", {}, warning), actionLabel, action));
}

/** Closes every open dialog. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.close();
  }
}
