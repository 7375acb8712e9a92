// The restrictions that reach an object, the form that sets one, and a table as another would get it.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { FormValues } from "./forms.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, me, send } from "./api.js";
import { fill, h, required } from "./dom.js";
import { columnField, confirmDialog, dropdown, field, form, formDialog, messageDialog, splitNames } from "./forms.js";
import { sampleRows } from "./sample.js";
import { table } from "./tables.js";
import { button, empty, loading, mono, muted, objectLink, reachOf, section, toast } from "./widgets.js";

/** @type {Api.MaskKind[]} */
const MASKS = ["hide", "null", "hash", "show-first-4", "show-last-4", "truncate-to-year", "truncate-to-month"];
const NAMES_HINT = "principals, with commas between";

/** @param {Api.RestrictionDetails} restriction */
function rowsOf({ rows, except }) {
  if (!rows) {
    return muted(except ? "all" : "for its managers to see");
  }
  const lines = rows.map(({ to, where }) => h("div", {}, mono(where), ` to ${to.join(", ")}`));
  return lines.length ? lines : "none";
}

/**
 * A table of restrictions.
 * @param {Api.RestrictionDetails[]} restrictions
 * @param {Columns<Api.RestrictionDetails>} extraColumns
 */
export function restrictionTable(restrictions, extraColumns) {
  return table(restrictions, {
    Restriction: ({ name }) => h("strong", {}, name),
    "Set on": ({ on }) => objectLink(on),
    Rows: rowsOf,
    Masks: ({ masks }) =>
      masks?.map((mask) => h("div", {}, mono(mask.with), mask.tag ? ` tag ${mask.tag}` : ` ${mask.column}`)),
    ...extraColumns,
  });
}

/**
 * Some groups of fields, with buttons to add one and to take one away. Each field's name ends with
 * its group's number.
 * @template Item
 * @param {string} noun
 * @param {Item[]} items
 * @param {(number: number, item?: Item) => HTMLElement[]} fieldsOf
 */
function repeated(noun, items, fieldsOf) {
  let count = 0;
  /** @param {Item} [item] */
  const group = (item) => {
    /** @type {HTMLElement} */
    const element = h(
      "div",
      { class: "entry" },
      fieldsOf(count++, item),
      button(`Remove this ${noun}`, () => element.remove()),
    );
    return element;
  };
  const groups = h("div", {}, items.map(group));
  const add = () => {
    const added = group();
    groups.append(added);
    added.querySelector("input")?.focus();
  };
  return [groups, h("div", { class: "buttons" }, button(`Add a ${noun}`, add))];
}

/** @param {Api.RestrictionDetails} [old] */
function restrictionFields(old) {
  return [
    field("Name", "name", { value: old?.name, readonly: Boolean(old) }),
    field("Except", "except", {
      required: false,
      value: old ? old.except?.join(", ") : me.name,
      placeholder: NAMES_HINT,
    }),
    h("p", { class: "muted" }, "It binds everyone else, admins too. With a filter, those whom none names get no rows."),
    repeated("filter", old?.rows ?? [], (number, entry) => [
      field("Give", `to${number}`, { value: entry?.to.join(", "), placeholder: NAMES_HINT }),
      h(
        "label",
        {},
        "The rows where",
        h("textarea", { name: `where${number}`, required: true, rows: 2 }, entry?.where),
      ),
    ]),
    repeated("mask", old?.masks ?? [], (number, mask) => [
      columnField("Column or tag", `target${number}`, mask?.tag ?? mask?.column),
      dropdown("Which is a", `by${number}`, ["column", "tag"], mask?.tag ? "tag" : "column"),
      dropdown("With", `with${number}`, MASKS, mask?.with),
    ]),
  ];
}

/**
 * Turns the values of `restrictionFields` into a restriction.
 * @param {Api.ObjectPath} on
 * @param {FormValues} values
 * @param {Api.RestrictionDetails} [old]
 * @returns {Api.NewRestriction}
 */
function restrictionOf(on, values, old) {
  /** @param {string} prefix */
  const numbers = (prefix) =>
    Object.keys(values).flatMap((name) => (name.startsWith(prefix) ? [name.slice(prefix.length)] : []));
  const rows = numbers("where").map((number) => ({
    to: splitNames(values[`to${number}`]),
    where: values[`where${number}`],
  }));
  const masks = numbers("target").map((number) => ({
    [values[`by${number}`]]: values[`target${number}`],
    with: required(MASKS.find((kind) => kind === values[`with${number}`])),
  }));
  // One that has filtered rows gives none once its last filter is gone, and not all.
  return { on, except: splitNames(values.except), rows: rows.length || old?.rows ? rows : undefined, masks };
}

/**
 * @param {CatalogObject} object The object whose tab this is.
 * @param {Reload} reload
 * @param {Api.RestrictionDetails} [old]
 */
function askToSet(object, reload, old) {
  const fields = [h("p", {}, `It holds for ${reachOf(old?.on ?? object.on)}.`), restrictionFields(old)];
  formDialog(old ? `Change ${old.name}` : "New restriction", fields, "Save", async (values) => {
    const { name } = values;
    const { restrictions } = await get("/restrictions", { below: true });
    if (!old && restrictions.some((one) => one.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A restriction is named ${name} already. Change that, or choose another name.`);
    }
    const body = restrictionOf(old?.on ?? object.on, values, old);
    const target = body.on.length === object.on.length ? object : undefined;
    const { stopped_writers, warnings } = await send("PUT", "/restrictions/{name}", { params: { name }, body, target });
    const writers = stopped_writers.length
      ? [`These can no longer write where it hides something from them: ${stopped_writers.join(", ")}`]
      : [];
    const notes = [...writers, ...warnings].map((note) => `${note}.`);
    await reload();
    if (notes.length) {
      messageDialog(`The restriction ${name} is set`, notes);
    } else {
      toast(`Set the restriction ${name}.`);
    }
  });
}

/**
 * @param {Api.RestrictionDetails} restriction
 * @param {Reload} reload
 */
function askToRemove({ name, on }, reload) {
  const warning = `This takes it from ${reachOf(on)}. Readers then get all that it hides.`;
  confirmDialog(`Remove the restriction ${name}?`, warning, "Remove", async () => {
    await send("DELETE", "/restrictions/{name}", { params: { name } });
    toast(`Removed the restriction ${name}.`);
    await reload();
  });
}

/**
 * The section that shows a table as a chosen principal would get it.
 * @param {Api.ObjectPath} on
 */
function viewAsSection(on) {
  const rows = h("div");
  const fields = [
    field("Principal or group", "principal"),
    field("Its issuer's groups", "groups", { required: false, placeholder: "group:ISSUER:NAME" }),
  ];
  /** @param {FormValues} values */
  const show = ({ principal, groups }) =>
    fill(
      rows,
      h("h3", {}, `As ${principal} gets it`),
      loading(() => sampleRows(on, { principal, group: splitNames(groups) })),
    );
  return section("See it as another would", form(fields, "Show", show), rows);
}

/**
 * The tab of the restrictions on an object, above it and below it.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
export async function restrictionsTab(object, reload) {
  const { restrictions } = await get("/restrictions", { on: object.on, below: true });
  const { kind, may, restricted, shared_by, has_table } = object;
  /** @type {Columns<Api.RestrictionDetails>} */
  const extraColumns = {
    Except: ({ except }) => except?.join(", "),
    "Binds you": ({ binds }) => (binds ? "yes" : "no"),
    // Only a manager of a restriction's object is told its exceptions.
    "#": (one) =>
      one.except &&
      h(
        "div",
        { class: "buttons" },
        button("Change", () => askToSet(object, reload, one)),
        button("Remove", () => askToRemove(one, reload)),
      ),
  };
  const none = empty(
    "No restrictions",
    h("p", {}, shared_by ? "Its provider may have some." : "Whoever may read here gets every row and column."),
  );
  return [
    restrictions.length ? restrictionTable(restrictions, extraColumns) : none,
    may("MANAGE") &&
      h(
        "div",
        { class: "buttons" },
        button("New restriction", () => askToSet(object, reload)),
      ),
    kind === "table" && has_table && may("MANAGE") && may("TABLE_READ_DATA") && !restricted && viewAsSection(object.on),
  ];
}
