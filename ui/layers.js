// Lays a graph out from left to right, so that no edge passes behind a box and few edges cross.

const SWEEPS = 12;

/** Marks the edges that close a cycle as `isBack`, and returns the nodes with each before its products. */
function inOrder(nodes, edges) {
  const [outgoing, path, done] = [Map.groupBy(edges, (edge) => edge.source), new Set(), new Set()];
  const visit = (node) => {
    if (!done.has(node)) {
      path.add(node);
      for (const edge of outgoing.get(node) ?? []) {
        edge.isBack = path.has(edge.product);
        if (!edge.isBack) {
          visit(edge.product);
        }
      }
      path.delete(node);
      done.add(node);
    }
  };
  nodes.forEach(visit);
  return [...done].reverse();
}

/** Gives each node a `layer` past those of its sources, and then as near to its products as it can be. */
function assignLayers(order, links) {
  const [into, outOf] = [Map.groupBy(links, ([, to]) => to), Map.groupBy(links, ([from]) => from)];
  for (const node of order) {
    node.layer = Math.max(0, ...(into.get(node) ?? []).map(([from]) => from.layer + 1));
  }
  for (const node of order.toReversed().filter((one) => outOf.has(one))) {
    node.layer = Math.min(...outOf.get(node).map(([, to]) => to.layer - 1));
  }
}

/** Puts each stop of a column as near to its `wish` as it can be, in their order and with room between them. */
function pack(column, gap) {
  const runs = [];
  let offset = 0;
  for (const stop of column) {
    stop.offset = offset + stop.height / 2;
    offset += stop.height + gap;
    runs.push({ stops: [stop], sum: stop.wish - stop.offset });
    const top = (back) => runs.at(back).sum / runs.at(back).stops.length;
    while (runs.length > 1 && top(-2) > top(-1)) {
      const { stops, sum } = runs.pop();
      runs.at(-1).stops.push(...stops);
      runs.at(-1).sum += sum;
    }
  }
  for (const { stops, sum } of runs) {
    for (const stop of stops) {
      stop.y = sum / stops.length + stop.offset;
    }
  }
}

/**
 * Gives each node a `layer` and the `y` of its middle, and each edge its `stops`: its two nodes from left to right, and
 * between them a point in each layer that it passes. No edge may join a node to itself.
 */
export function layOut(nodes, edges, height, gap) {
  const order = inOrder(nodes, edges);
  const links = edges.map(({ source, product, isBack }) => (isBack ? [product, source] : [source, product]));
  assignLayers(order, links);
  const stops = nodes.map((node) => Object.assign(node, { height, y: 0, left: [], right: [] }));
  for (const [at, [from, to]] of links.entries()) {
    const point = (_, step) => ({ layer: from.layer + 1 + step, height: 0, y: 0, left: [], right: [] });
    const between = Array.from({ length: to.layer - from.layer - 1 }, point);
    stops.push(...between);
    edges[at].stops = [from, ...between, to];
    for (const [step, stop] of [...between, to].entries()) {
      stop.left.push(edges[at].stops[step]);
      edges[at].stops[step].right.push(stop);
    }
  }
  const columns = Object.values(Object.groupBy(stops, (stop) => stop.layer));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? "right" : "left";
    for (const column of sweep % 2 ? columns.toReversed() : columns) {
      for (const stop of column) {
        stop.wish = stop[side].length ? stop[side].reduce((sum, one) => sum + one.y, 0) / stop[side].length : stop.y;
      }
      pack(
        column.sort((a, b) => a.wish - b.wish),
        gap,
      );
    }
  }
  return stops;
}
