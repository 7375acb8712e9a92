// Lays a graph out in layers from left to right, so that no edge passes behind a box and few edges
// cross.

import { required } from "./dom.js";

/**
 * A place in the layout: a node's box, or a waypoint where an edge passes through a layer.
 * @typedef {object} Vertex
 * @property {number} layer Its column, from 0 at the left.
 * @property {number} y The position of its middle.
 * @property {number} height Zero for a waypoint.
 * @property {Vertex[]} left Its neighbours in the layer before.
 * @property {Vertex[]} right Its neighbours in the layer after.
 */

/** @typedef {{ from: Vertex, to: Vertex }} Edge */

/**
 * The way that an edge takes.
 * @typedef {object} EdgePath
 * @property {Vertex[]} vertices Its two boxes and the waypoints between them, from left to right.
 * @property {boolean} isBack Whether the edge closes a cycle, and so points to the left.
 */

/**
 * A graph that has been laid out.
 * @typedef {object} Layout
 * @property {Vertex[]} boxes A box for each node, in the nodes' order.
 * @property {EdgePath[]} paths A path for each edge, in the edges' order.
 * @property {Vertex[]} vertices All the boxes and waypoints.
 */

/** How many times the layers are reordered, from the left and from the right in turn. */
const SWEEPS = 12;

/**
 * @param {number} layer
 * @param {number} height
 * @returns {Vertex}
 */
function newVertex(layer, height) {
  return { layer, height, y: 0, left: [], right: [] };
}

/**
 * Orders the boxes so that every edge points forward, except for the back edges, which close a
 * cycle.
 * @param {Vertex[]} boxes
 * @param {Edge[]} edges
 */
function sortTopologically(boxes, edges) {
  const outgoing = Map.groupBy(edges, (edge) => edge.from);
  /** @type {Set<Vertex>} */
  const visiting = new Set();
  /** @type {Set<Vertex>} */
  const visited = new Set();
  /** @type {Set<Edge>} */
  const backEdges = new Set();
  /** @param {Vertex} box */
  function visit(box) {
    if (visited.has(box)) {
      return;
    }
    visiting.add(box);
    for (const edge of outgoing.get(box) ?? []) {
      if (visiting.has(edge.to)) {
        backEdges.add(edge);
      } else {
        visit(edge.to);
      }
    }
    visiting.delete(box);
    visited.add(box);
  }
  boxes.forEach(visit);
  return { order: [...visited].reverse(), backEdges };
}

/**
 * Puts each box in a layer past those of its sources, and then as near to its products as it can
 * be.
 * @param {Vertex[]} order The boxes, in topological order.
 * @param {Edge[]} edges All point forward.
 */
function assignLayers(order, edges) {
  const incoming = Map.groupBy(edges, (edge) => edge.to);
  const outgoing = Map.groupBy(edges, (edge) => edge.from);
  for (const box of order) {
    const fromSources = incoming.get(box) ?? [];
    box.layer = Math.max(0, ...fromSources.map((edge) => edge.from.layer + 1));
  }
  for (const box of order.toReversed()) {
    const toProducts = outgoing.get(box);
    if (toProducts) {
      box.layer = Math.min(...toProducts.map((edge) => edge.to.layer - 1));
    }
  }
}

/**
 * Gives a forward edge a waypoint in each layer that it passes, and makes neighbours of the
 * vertices along it.
 * @param {Edge} edge
 * @returns {Vertex[]} Those vertices, from left to right.
 */
function addWaypoints({ from, to }) {
  const vertices = [from];
  for (let layer = from.layer + 1; layer <= to.layer; layer++) {
    const previous = vertices[vertices.length - 1];
    const next = layer === to.layer ? to : newVertex(layer, 0);
    previous.right.push(next);
    next.left.push(previous);
    vertices.push(next);
  }
  return vertices;
}

/**
 * Returns the mean `y` of a vertex's neighbours on one side, or its own if it has none there.
 * @param {Vertex} vertex
 * @param {"left" | "right"} side
 */
function barycenter(vertex, side) {
  const neighbours = vertex[side];
  return neighbours.length ? neighbours.reduce((sum, { y }) => sum + y, 0) / neighbours.length : vertex.y;
}

/**
 * Vertices of one layer that are stacked with no room to spare, and so move together.
 * @typedef {object} Block
 * @property {{ vertex: Vertex, offset: number }[]} members Each with the `y` that it has if the
 *   whole layer is stacked from 0.
 * @property {number} totalShift The sum of how far from there each member would best be.
 */

/** @param {Block} block */
function meanShift(block) {
  return block.totalShift / block.members.length;
}

/**
 * Sorts a layer by barycenter, and puts each vertex as near to its own as it can be with a gap
 * between them.
 * @param {Vertex[]} layer
 * @param {"left" | "right"} side
 * @param {number} gap
 */
function placeLayer(layer, side, gap) {
  layer.sort((a, b) => barycenter(a, side) - barycenter(b, side));
  /** @type {Block[]} */
  const blocks = [];
  let top = 0;
  for (const vertex of layer) {
    const offset = top + vertex.height / 2;
    top += vertex.height + gap;
    let block = { members: [{ vertex, offset }], totalShift: barycenter(vertex, side) - offset };
    // A block that would overlap the one above it joins that one.
    while (blocks.length > 0 && meanShift(blocks[blocks.length - 1]) > meanShift(block)) {
      const above = required(blocks.pop());
      block = { members: [...above.members, ...block.members], totalShift: above.totalShift + block.totalShift };
    }
    blocks.push(block);
  }
  for (const block of blocks) {
    for (const { vertex, offset } of block.members) {
      vertex.y = meanShift(block) + offset;
    }
  }
}

/**
 * Lays out a graph.
 * @param {string[]} ids The nodes.
 * @param {{ from: string, to: string }[]} links The edges between them. None may join a node to
 *   itself.
 * @param {number} height The height of a node's box.
 * @param {number} gap The least room between two vertices of a layer.
 * @returns {Layout}
 */
export function layOut(ids, links, height, gap) {
  const boxesById = new Map(ids.map((id) => [id, newVertex(0, height)]));
  const boxes = [...boxesById.values()];
  const edges = links.map(({ from, to }) => ({ from: required(boxesById.get(from)), to: required(boxesById.get(to)) }));
  const { order, backEdges } = sortTopologically(boxes, edges);
  const forwardEdges = edges.map((edge) => (backEdges.has(edge) ? { from: edge.to, to: edge.from } : edge));
  assignLayers(order, forwardEdges);
  const paths = forwardEdges.map((edge, index) => ({
    vertices: addWaypoints(edge),
    isBack: backEdges.has(edges[index]),
  }));
  const waypoints = paths.flatMap((path) => path.vertices.slice(1, -1));
  const vertices = [...boxes, ...waypoints];
  const fromLeft = vertices.toSorted((a, b) => a.layer - b.layer);
  const layers = [...Map.groupBy(fromLeft, (vertex) => vertex.layer).values()];
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? "right" : "left";
    for (const layer of side === "left" ? layers : layers.toReversed()) {
      placeLayer(layer, side, gap);
    }
  }
  return { boxes, paths, vertices };
}
