// The lineage graph: sources to the left, products to the right.

import { get } from "./api.js";
import { h, icon, svg } from "./dom.js";
import { dotted, href } from "./paths.js";
import { count, empty, link, mono, notice, table, time } from "./widgets.js";

const [BOX_WIDTH, BOX_HEIGHT, GAP_X, GAP_Y, MARGIN] = [200, 52, 70, 18, 16];
const MAX_CHARACTERS = 20;

function shortened(text) {
  const characters = [...text];
  return characters.length > MAX_CHARACTERS ? `${characters.slice(0, MAX_CHARACTERS - 1).join("")}…` : text;
}

/** Gives each node its `x` and `y`, and returns the size of the whole. */
function place(nodes) {
  const columns = [...Map.groupBy(nodes, (node) => node.distance).values()];
  const tallest = Math.max(...columns.map((column) => column.length));
  for (const [across, column] of columns.entries()) {
    for (const [down, node] of column.entries()) {
      node.x = MARGIN + across * (BOX_WIDTH + GAP_X);
      node.y = MARGIN + (down + (tallest - column.length) / 2) * (BOX_HEIGHT + GAP_Y);
    }
  }
  return {
    width: 2 * MARGIN + columns.length * (BOX_WIDTH + GAP_X) - GAP_X,
    height: 2 * MARGIN + tallest * (BOX_HEIGHT + GAP_Y) - GAP_Y,
  };
}

function box({ x, y, on, kind, distance }) {
  return svg(
    "a",
    { href: href(on, "lineage"), class: distance === 0 && "own" },
    svg("title", {}, dotted(on)),
    svg("rect", { x, y, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 8 }),
    icon(kind, { x: x + 12, y: y + 18 }),
    svg("text", { x: x + 38, y: y + 23 }, shortened(on.at(-1))),
    svg("text", { x: x + 38, y: y + 40, class: "place" }, on.length > 1 ? shortened(dotted(on.slice(0, -1))) : kind),
  );
}

function arrow({ source, product }) {
  const [x1, y1, x2, y2] = [source.x + BOX_WIDTH, source.y + BOX_HEIGHT / 2, product.x - 2, product.y + BOX_HEIGHT / 2];
  const curve = `M${x1} ${y1}C${x1 + GAP_X / 2} ${y1} ${x2 - GAP_X / 2} ${y2} ${x2} ${y2}`;
  return svg("path", { class: "edge", d: `${curve}m-6 -4l6 4l-6 4` });
}

export async function lineageTab({ on }) {
  const { nodes, edges, truncated } = await get("/lineage", { on });
  if (!edges.length) {
    return empty(
      "No lineage that you can see",
      h("p", {}, "An edge appears when an operation reads one thing and commits to a table."),
    );
  }
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const joined = edges.map((edge) => ({ ...edge, source: byId.get(edge.from), product: byId.get(edge.to) }));
  const size = place(nodes);
  return [
    truncated &&
      notice("info", "Only the nearest part is shown", h("p", {}, "Choose another node to go on from there.")),
    h(
      "div",
      { class: "scroll graph" },
      svg("svg", { ...size, role: "group", "aria-label": "Lineage" }, joined.map(arrow), nodes.map(box)),
    ),
    table(joined, {
      Source: ({ source }) => link(source.on, source.kind),
      Product: ({ product }) => link(product.on, product.kind),
      "Operations#": (edge) => count(edge.operations),
      "The last of them": (edge) => [mono(edge.last_operation_id), h("div", { class: "muted" }, time(edge.last_at))],
    }),
  ];
}
