// What an object holds: a container's children, or a dataset's columns.

import { get } from "./api.js";
import { h } from "./dom.js";
import { href } from "./paths.js";
import { pagedTable, table } from "./tables.js";
import { tagList } from "./tags.js";
import { badge, code, empty, link, mono, section, who } from "./widgets.js";

function nothingIn({ kind, on, shared_by, lacks_table }) {
  if (kind !== "schema") {
    return empty(
      `No ${kind === "catalog" ? "schemas" : "catalogs"}`,
      h("p", {}, "There are none, or none that you may see."),
    );
  }
  if (shared_by) {
    return empty(
      "No tables",
      h(
        "p",
        {},
        lacks_table
          ? `The table that ${shared_by} shared has been dropped, or is not made yet.`
          : `${shared_by} has nothing in this share at the moment.`,
      ),
    );
  }
  const connect = h("a", { href: href(on, "connect") }, "Connect an engine");
  return empty(
    "No tables, views or volumes",
    h("p", {}, "There are none, or none that you may see. ", connect, " to make one."),
  );
}

export function contentsTab(container) {
  const next = async (last) => {
    const { objects, more } = await get("/children", { on: container.on, after: last?.name });
    return { rows: objects, more };
  };
  const columns = {
    Name: (child) => link([...container.on, child.name], child.kind, child.name),
    Kind: (child) => [
      child.kind,
      " ",
      child.has_table === false && badge("declared"),
      child.shared_by && badge("shared"),
      child.lacks_table && [" ", badge("no table")],
    ],
    Owner: (child) => who(child.owner),
    ...(container.kind === "schema" ? {} : { Comment: (child) => child.comment }),
  };
  return pagedTable(next, columns, nothingIn(container));
}

export function columnsTab(object) {
  const { columns, has_table, kind, view_definition } = object;
  const hasTags = (object.may("MANAGE") && kind === "table") || object.tags?.some((tag) => tag.column);
  if (!has_table) {
    return empty(`No ${kind} yet`, h("p", {}, "The name is registered. An engine's create of this name will fill it."));
  }
  if (!columns?.length) {
    return empty("No columns to show", h("p", {}, columns ? "None have been recorded." : "Seeing them takes BROWSE."));
  }
  const list = table(columns, {
    Name: (column) => h("strong", {}, column.name),
    Type: (column) => mono(column.type),
    Nullable: (column) => (column.nullable ? "yes" : "no"),
    Comment: (column) => column.comment,
    ...(hasTags && { Tags: (column) => tagList(object, column.name) }),
  });
  return [list, view_definition && section("Definition", code(view_definition))];
}
