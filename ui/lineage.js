// The lineage graph: sources to the left, products to the right.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { EdgePath, Vertex } from "./layers.js" */
/** @import { Columns } from "./tables.js" */

import { get, me } from "./api.js";
import { fill, h, icon, required, svg } from "./dom.js";
import { controlOf, dropdown } from "./forms.js";
import { layOut } from "./layers.js";
import { operationLink } from "./operation.js";
import { dotted, objectHref } from "./paths.js";
import { baseUrl, workspacePath } from "./session.js";
import { inPages, pagedTable } from "./tables.js";
import { codeBlock, empty, formatCount, loading, mono, muted, notice, objectLink, time } from "./widgets.js";

// The size of a box, the gaps between boxes, and the margin around the graph, in pixels.
const WIDTH = 186;
const HEIGHT = 44;
const GAP_X = 56;
const GAP_Y = 14;
const MARGIN = 16;
const MAX_CHARACTERS = 19;

/**
 * Shortens a long name in its middle, since similar names differ at the end as often as at the
 * start.
 * @param {string} text
 */
function shorten(text) {
  const characters = [...text];
  if (characters.length <= MAX_CHARACTERS) {
    return text;
  }
  const kept = (MAX_CHARACTERS - 1) / 2;
  return [...characters.slice(0, kept), "…", ...characters.slice(-kept)].join("");
}

/** @param {Vertex} vertex */
function leftOf(vertex) {
  return vertex.layer * (WIDTH + GAP_X);
}

/**
 * A node's box, which links to that node's own lineage.
 * @param {Api.LineageNode} node
 * @param {Vertex} vertex
 * @param {(id: string | null) => void} highlight
 */
function nodeBox({ id, on, kind, distance }, vertex, highlight) {
  const x = leftOf(vertex);
  const y = vertex.y - HEIGHT / 2;
  const enter = () => highlight(id);
  const leave = () => highlight(null);
  return svg(
    "a",
    {
      href: objectHref(on, "lineage"),
      class: distance === 0 && "own",
      onpointerenter: enter,
      onpointerleave: leave,
      onfocus: enter,
      onblur: leave,
    },
    svg("title", {}, dotted(on)),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    icon(kind, { x: x + 10, y: y + 14 }),
    svg("text", { x: x + 34, y: y + 19 }, shorten(on[on.length - 1])),
    svg("text", { x: x + 34, y: y + 35, class: "place" }, on.length > 1 ? shorten(dotted(on.slice(0, -1))) : kind),
  );
}

/**
 * An edge's arrow. It curves between layers, and runs straight through those that it passes.
 * @param {EdgePath} path
 */
function edgeArrow({ vertices, isBack }) {
  const segments = vertices.slice(1).map((vertex, index) => {
    const previous = vertices[index];
    const x = leftOf(vertex);
    const middle = x - GAP_X / 2;
    const curve = `C${middle} ${previous.y} ${middle} ${vertex.y} ${x} ${vertex.y}`;
    return vertex.height ? curve : `${curve}h${WIDTH}`;
  });
  const start = `M${leftOf(vertices[0]) + WIDTH} ${vertices[0].y}`;
  const head = isBack ? `${start}m6 -4l-6 4l6 4` : "m-6 -4l6 4l-6 4";
  return svg("path", { class: isBack ? "edge back" : "edge", d: start + segments.join("") + head });
}

/**
 * Returns the ids of a node and of all that it reaches, along edges from their `tail` to their
 * `head`.
 * @param {string} id
 * @param {Api.LineageEdge[]} edges
 * @param {"from" | "to"} tail
 * @param {"from" | "to"} head
 */
function reachable(id, edges, tail, head) {
  const found = new Set([id]);
  for (const current of found) {
    for (const edge of edges.filter((edge) => edge[tail] === current)) {
      found.add(edge[head]);
    }
  }
  return found;
}

/**
 * The picture of the graph, scrolled to the node that it is about.
 * @param {Api.LineageNode[]} nodes
 * @param {Api.LineageEdge[]} edges None may join a node to itself.
 */
function graph(nodes, edges) {
  const ids = nodes.map((node) => node.id);
  const layout = layOut(ids, edges, HEIGHT, GAP_Y);
  const boxes = nodes.map((node, index) => nodeBox(node, layout.boxes[index], highlight));
  const arrows = layout.paths.map(edgeArrow);

  /**
   * Dims all that is neither upstream nor downstream of a node. With `null`, nothing is dimmed.
   * @param {string | null} id
   */
  function highlight(id) {
    const sides = id === null ? null : [reachable(id, edges, "to", "from"), reachable(id, edges, "from", "to")];
    /** @param {string[]} ends */
    const isDimmed = (...ends) => sides !== null && !sides.some((side) => ends.every((end) => side.has(end)));
    for (const [index, node] of nodes.entries()) {
      boxes[index].classList.toggle("dim", isDimmed(node.id));
    }
    for (const [index, edge] of edges.entries()) {
      arrows[index].classList.toggle("dim", isDimmed(edge.from, edge.to));
    }
  }

  const xs = layout.vertices.map(leftOf);
  const ys = layout.vertices.map((vertex) => vertex.y);
  const left = Math.min(...xs) - MARGIN;
  const top = Math.min(...ys) - HEIGHT / 2 - MARGIN;
  const width = Math.max(...xs) + WIDTH + MARGIN - left;
  const height = Math.max(...ys) + HEIGHT / 2 + MARGIN - top;
  const viewBox = `${left} ${top} ${width} ${height}`;
  const picture = svg("svg", { width, height, viewBox, role: "group", "aria-label": "Lineage" }, arrows, boxes);
  const viewport = h("div", { class: "scroll graph" }, picture);
  const own = layout.boxes[nodes.findIndex((node) => node.distance === 0)];
  // It can be scrolled only once it is in the document.
  const observer = new ResizeObserver(() => {
    if (viewport.clientWidth) {
      const x = leftOf(own) - left + (WIDTH - viewport.clientWidth) / 2;
      const y = own.y - top - viewport.clientHeight / 2;
      viewport.scrollTo(x, y);
      observer.disconnect();
    }
  });
  observer.observe(viewport);
  return viewport;
}

/**
 * An object's lineage, as a picture and as a table of edges.
 * @param {Api.ObjectPath} on
 * @param {number} depth
 */
async function lineage(on, depth) {
  const { nodes, edges, truncated } = await get("/lineage", { on, depth });
  if (!edges.length) {
    return empty(
      "No lineage that you can see",
      h(
        "p",
        {},
        "icefront sees no queries, so a job has to say what it read. Send dbt's or Spark's OpenLineage events to:",
      ),
      codeBlock(baseUrl + workspacePath(me.workspace, "/openlineage")),
      h("p", {}, "Or give a job an id in the header x-carbon-operation-id, or open an operation with its inputs."),
    );
  }
  const nodesById = new Map(nodes.map((node) => [node.id, node]));
  /** @param {string} id */
  const nodeLink = (id) => {
    const node = required(nodesById.get(id));
    return objectLink(node.on, node.kind);
  };
  /** @type {Columns<Api.LineageEdge>} */
  const columns = {
    Source: (edge) => nodeLink(edge.from),
    Product: (edge) => nodeLink(edge.to),
    "Operations#": (edge) => formatCount(edge.operations),
    "The last of them": (edge) => [
      edge.is_reported ? ["The OpenLineage run ", mono(edge.last_operation_id)] : operationLink(edge.last_operation_id),
      h("div", { class: "muted" }, time(edge.last_at)),
    ],
  };
  const drawnEdges = edges.filter((edge) => edge.from !== edge.to);
  return [
    truncated &&
      notice("info", "Only the nearest part is shown", h("p", {}, "Choose another node to go on from there.")),
    graph(nodes, drawnEdges),
    await pagedTable(inPages(edges), columns),
  ];
}

/**
 * The tab of an object's lineage.
 * @param {CatalogObject} object
 */
export function lineageTab({ on }) {
  const results = h("div");
  const depth = dropdown("Steps each way", "depth", ["1", "2", "3", "5", "10"], "3");
  const show = () => {
    const region = loading(() => lineage(on, Number(controlOf(depth).value)));
    fill(results, region);
  };
  depth.addEventListener("change", show);
  show();
  const hint = muted("Point at a box to see only what leads to it and from it.");
  return [h("div", { class: "title" }, hint, depth), results];
}
