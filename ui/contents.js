// What an object holds: a container's children, or a dataset's columns.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { Columns, Pager } from "./tables.js" */

import { get } from "./api.js";
import { h } from "./dom.js";
import { objectHref } from "./paths.js";
import { pagedTable, table } from "./tables.js";
import { tagList } from "./tags.js";
import { badge, codeBlock, empty, mono, objectLink, principalLink, section } from "./widgets.js";

/**
 * The placeholder for a container that shows no children.
 * @param {CatalogObject} container
 */
function noChildren({ kind, on, shared_by, lacks_table }) {
  if (kind !== "schema") {
    const title = kind === "catalog" ? "No schemas" : "No catalogs";
    return empty(title, h("p", {}, "There are none, or none that you may see."));
  }
  if (shared_by) {
    const reason = lacks_table
      ? `The table that ${shared_by} shared has been dropped, or is not made yet.`
      : `${shared_by} has nothing in this share at the moment.`;
    return empty("No tables", h("p", {}, reason));
  }
  const connectLink = h("a", { href: objectHref(on, "connect") }, "Connect an engine");
  return empty(
    "No tables, views or volumes",
    h("p", {}, "There are none, or none that you may see. ", connectLink, " to make one."),
  );
}

/**
 * The tab of what is in a workspace, a catalog or a schema.
 * @param {CatalogObject} container
 */
export function contentsTab(container) {
  /** @type {Pager<Api.Child>} */
  const nextPage = async (last) => {
    const { objects, more } = await get("/children", { on: container.on, after: last?.name });
    return { rows: objects, more };
  };
  /** @type {Columns<Api.Child>} */
  const columns = {
    Name: (child) => objectLink([...container.on, child.name], child.kind, child.name),
    Kind: (child) => [
      child.kind,
      " ",
      child.has_table === false && badge("declared"),
      child.shared_by && badge("shared"),
      child.lacks_table && [" ", badge("no table")],
    ],
    Owner: (child) => principalLink(child.owner),
    ...(container.kind !== "schema" && { Comment: (child) => child.comment }),
  };
  return pagedTable(nextPage, columns, noChildren(container));
}

/**
 * The tab of a dataset's columns, and of a view's definition.
 * @param {CatalogObject} dataset
 */
export function columnsTab(dataset) {
  const { columns, has_table, kind, view_definition } = dataset;
  if (!has_table) {
    return empty(`No ${kind} yet`, h("p", {}, "The name is registered. An engine's create of this name will fill it."));
  }
  if (!columns?.length) {
    return empty("No columns to show", h("p", {}, columns ? "None have been recorded." : "Seeing them takes BROWSE."));
  }
  const showsTags = (dataset.may("MANAGE") && kind === "table") || dataset.tags?.some((tag) => tag.column);
  const list = table(columns, {
    Name: (column) => h("strong", {}, column.name),
    Type: (column) => mono(column.type),
    Nullable: (column) => (column.nullable ? "yes" : "no"),
    Comment: (column) => column.comment,
    ...(showsTags && { Tags: (column) => tagList(dataset, column.name) }),
  });
  return [list, view_definition && section("Definition", codeBlock(view_definition))];
}
