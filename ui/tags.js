// An object's tags, and its columns'.

import { send } from "./api.js";
import { h, icon } from "./dom.js";
import { ask, field } from "./forms.js";
import { go } from "./paths.js";
import { searchFor } from "./search.js";
import { button, toast } from "./widgets.js";

/** Each searches for its like. A manager can remove them, and add one. */
export function tagList(object, column) {
  const { on, name } = object;
  /** A change is refused if the column's name has gone to another. */
  const change = (method, tag) => {
    const field_id = object.columns?.find((one) => one.name === tag.column)?.field_id;
    return send(method, "/tags", { on, field_id, ...tag }, object);
  };
  const chip = (tag) => {
    const text = tag.value ? `${tag.key}=${tag.value}` : tag.key;
    const remove = async () => {
      await change("DELETE", tag);
      toast(`Removed the tag ${text}.`);
      go();
    };
    const isNested = tag.column !== column;
    return h(
      "span",
      { class: "tag" },
      button([isNested && `${tag.column}: `, text], () => searchFor(text), { title: "Search for this tag" }),
      object.may("MANAGE") && button(icon("cross"), remove, { "aria-label": `Remove the tag ${text}` }),
    );
  };
  const add = () => {
    const fields = [
      column && field("Column, or a field in it", "column", { value: column }),
      field("Key", "key", { autofocus: true }),
      field("Value", "value", { required: false }),
    ];
    ask(`Tag ${column ?? name}`, fields, "Set", async (tag) => {
      await change("PUT", tag);
      go();
    });
  };
  const isOwn = (tag) =>
    tag.column === column ||
    (column && tag.column?.startsWith(`${column}.`) && !object.columns.some((one) => one.name === tag.column));
  const mayAdd = object.may("MANAGE") && (!column || object.kind === "table");
  const adder =
    mayAdd &&
    button([icon("plus"), !column && "Tag"], add, { class: "quiet add", "aria-label": `Tag ${column ?? name}` });
  const chips = (object.tags ?? []).filter(isOwn).map(chip);
  return (adder || chips.length > 0) && h("div", { class: "tags" }, chips, adder);
}
