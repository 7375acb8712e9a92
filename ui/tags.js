// The tags of an object and of its columns.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */

import { send } from "./api.js";
import { h, icon } from "./dom.js";
import { columnField, field, formDialog } from "./forms.js";
import { refreshPage } from "./live.js";
import { searchFor } from "./search.js";
import { button, toast } from "./widgets.js";

/**
 * Sets or removes a tag. It sends a column's field id, so the change is refused if that name has
 * gone to another column.
 * @param {"PUT" | "DELETE"} method
 * @param {CatalogObject} object
 * @param {Omit<Api.TagChange, "on" | "field_id">} tag
 */
function changeTag(method, object, tag) {
  const field_id = object.columns?.find((column) => column.name === tag.column)?.field_id;
  return send(method, "/tags", { body: { on: object.on, field_id, ...tag }, target: object });
}

/**
 * @param {CatalogObject} object
 * @param {Api.NamedTag} tag
 */
function askToChange(object, { column, key, value }) {
  const valueField = field("Value", "value", { required: false, value });
  formDialog(`Change the tag ${key}`, valueField, "Save", async (values) => {
    await changeTag("PUT", object, { column, key, value: values.value });
    await refreshPage();
  });
}

/**
 * A tag's chip. A click searches for the tag, and a manager can remove it.
 * @param {CatalogObject} object
 * @param {Api.NamedTag} tag
 * @param {string} [column] The column in whose row the chip is.
 */
function tagChip(object, tag, column) {
  const text = tag.value ? `${tag.key}=${tag.value}` : tag.key;
  const remove = async () => {
    await changeTag("DELETE", object, tag);
    toast(`Removed the tag ${text}.`);
    await refreshPage();
  };
  const isOnNestedField = tag.column !== column;
  return h(
    "span",
    { class: "tag" },
    button([isOnNestedField && `${tag.column}: `, text], () => searchFor(text), { title: "Search for this tag" }),
    object.may("MANAGE") &&
      button(icon("pencil"), () => askToChange(object, tag), { "aria-label": `Change the tag ${text}` }),
    object.may("MANAGE") && button(icon("cross"), remove, { "aria-label": `Remove the tag ${text}` }),
  );
}

/**
 * The button that opens the dialog for a new tag.
 * @param {CatalogObject} object
 * @param {string} [column]
 */
function addButton(object, column) {
  const title = `Tag ${column ?? object.name}`;
  const askToAdd = () => {
    const fields = [
      column && columnField("Column, or a field in it", "column", column),
      field("Key", "key", { autofocus: true }),
      field("Value", "value", { required: false }),
    ];
    formDialog(title, fields, "Set", async (values) => {
      await changeTag("PUT", object, { column: values.column, key: values.key, value: values.value });
      await refreshPage();
    });
  };
  return button([icon("plus"), !column && "Tag"], askToAdd, { class: "quiet add", "aria-label": title });
}

/**
 * The tags of an object, or of one of its columns and the fields nested in that. A manager can add
 * one.
 * @param {CatalogObject} object
 * @param {string} [column]
 */
export function tagList(object, column) {
  /** @param {Api.NamedTag} tag */
  const isOnNestedField = (tag) =>
    column && tag.column?.startsWith(`${column}.`) && !object.columns?.some(({ name }) => name === tag.column);
  const tags = (object.tags ?? []).filter((tag) => tag.column === column || isOnNestedField(tag));
  const mayAdd = object.may("MANAGE") && (!column || object.kind === "table");
  if (!tags.length && !mayAdd) {
    return null;
  }
  const chips = tags.map((tag) => tagChip(object, tag, column));
  return h("div", { class: "tags" }, chips, mayAdd && addButton(object, column));
}
