// The lineage graph: sources to the left, products to the right.

import { get } from "./api.js";
import { fill, h, icon, svg } from "./dom.js";
import { choice } from "./forms.js";
import { layOut } from "./layers.js";
import { operationLink } from "./operation.js";
import { dotted, href } from "./paths.js";
import { inPages, pagedTable } from "./tables.js";
import { count, empty, link, loading, muted, notice, time } from "./widgets.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [186, 44, 56, 14, 16];
const MAX_CHARACTERS = 19;

/** The end of a long name tells it from its like as often as the start. */
function shortened(text) {
  const all = [...text];
  return all.length > MAX_CHARACTERS ? [...all.slice(0, 9), "…", ...all.slice(10 - MAX_CHARACTERS)].join("") : text;
}

const left = (stop) => stop.layer * (WIDTH + GAP_X);

function box(node, trace) {
  const { on, kind, distance } = node;
  const [x, y] = [left(node), node.y - HEIGHT / 2];
  const [enter, leave] = [() => trace(node), () => trace()];
  return svg(
    "a",
    {
      href: href(on, "lineage"),
      class: distance === 0 && "own",
      onpointerenter: enter,
      onpointerleave: leave,
      onfocus: enter,
      onblur: leave,
    },
    svg("title", {}, dotted(on)),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    icon(kind, { x: x + 10, y: y + 14 }),
    svg("text", { x: x + 34, y: y + 19 }, shortened(on.at(-1))),
    svg("text", { x: x + 34, y: y + 35, class: "place" }, on.length > 1 ? shortened(dotted(on.slice(0, -1))) : kind),
  );
}

function arrow({ stops, isBack }) {
  const steps = stops.slice(1).map((stop, at) => {
    const [x, middle] = [left(stop), left(stop) - GAP_X / 2];
    return `C${middle} ${stops[at].y} ${middle} ${stop.y} ${x} ${stop.y}${stop.height ? "" : `h${WIDTH}`}`;
  });
  const start = `M${left(stops[0]) + WIDTH} ${stops[0].y}`;
  const head = isBack ? `${start}m6 -4l-6 4l6 4` : "m-6 -4l6 4l-6 4";
  return svg("path", { class: isBack ? "edge back" : "edge", d: start + steps.join("") + head });
}

/** A node, and all that it leads to by edges from their one end to their other. */
function closure(node, edges, from, to) {
  const found = new Set([node]);
  for (const one of found) {
    for (const edge of edges.filter((edge) => edge[from] === one)) {
      found.add(edge[to]);
    }
  }
  return found;
}

function graph(nodes, edges) {
  const stops = layOut(nodes, edges, HEIGHT, GAP_Y);
  const trace = (node) => {
    const sides = node && [closure(node, edges, "product", "source"), closure(node, edges, "source", "product")];
    const dim = (element, ...ends) =>
      element.classList.toggle("dim", Boolean(node) && !sides.some((side) => ends.every((end) => side.has(end))));
    for (const [at, one] of nodes.entries()) {
      dim(boxes[at], one);
    }
    for (const [at, edge] of edges.entries()) {
      dim(arrows[at], edge.source, edge.product);
    }
  };
  const [boxes, arrows] = [nodes.map((node) => box(node, trace)), edges.map(arrow)];
  const [xs, ys] = [stops.map(left), stops.map((stop) => stop.y)];
  const [x, y] = [Math.min(...xs) - MARGIN, Math.min(...ys) - HEIGHT / 2 - MARGIN];
  const [width, height] = [Math.max(...xs) + WIDTH + MARGIN - x, Math.max(...ys) + HEIGHT / 2 + MARGIN - y];
  const picture = svg(
    "svg",
    { width, height, viewBox: `${x} ${y} ${width} ${height}`, role: "group", "aria-label": "Lineage" },
    arrows,
    boxes,
  );
  const frame = h("div", { class: "scroll graph" }, picture);
  const own = nodes.find((node) => node.distance === 0);
  const onceShown = new ResizeObserver(() => {
    if (frame.clientWidth) {
      frame.scrollTo(left(own) - x + (WIDTH - frame.clientWidth) / 2, own.y - y - frame.clientHeight / 2);
      onceShown.disconnect();
    }
  });
  onceShown.observe(frame);
  return frame;
}

async function lineage(on, depth) {
  const { nodes, edges, truncated } = await get("/lineage", { on, depth });
  if (!edges.length) {
    return empty(
      "No lineage that you can see",
      h("p", {}, "An edge appears when an operation reads one thing and commits to a table."),
    );
  }
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const joined = edges.map((edge) => ({ ...edge, source: byId.get(edge.from), product: byId.get(edge.to) }));
  const columns = {
    Source: ({ source }) => link(source.on, source.kind),
    Product: ({ product }) => link(product.on, product.kind),
    "Operations#": (edge) => count(edge.operations),
    "The last of them": (edge) => [
      operationLink(edge.last_operation_id),
      h("div", { class: "muted" }, time(edge.last_at)),
    ],
  };
  return [
    truncated &&
      notice("info", "Only the nearest part is shown", h("p", {}, "Choose another node to go on from there.")),
    graph(
      nodes,
      joined.filter((edge) => edge.from !== edge.to),
    ),
    await pagedTable(inPages(joined), columns),
  ];
}

export function lineageTab({ on }) {
  const [answer, steps] = [h("div"), choice("Steps each way", "depth", ["1", "2", "3", "5", "10"], "3")];
  const show = () =>
    fill(
      answer,
      loading(() => lineage(on, steps.control.value)),
    );
  steps.addEventListener("change", show);
  return [
    h("div", { class: "title" }, muted("Point at a box to see only what leads to it and from it."), steps),
    show(),
  ];
}
