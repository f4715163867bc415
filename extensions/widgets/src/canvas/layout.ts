/** Places the nodes and edges of a graph automatically. */
import { layout as dagre, Graph } from "@dagrejs/dagre";
import { type Box, labelSize, type Point, type Route, type Size } from "./geometry";

export interface Outline {
  /** `parent` is the region that holds the node. A region's size is that of its content. */
  nodes: { id: string; parent: string | null; size: Size }[];
  edges: { id: string; source: string; target: string; label: string }[];
}

export interface Layout extends Size {
  boxes: Map<string, Box>;
  routes: Map<string, Route>;
}

export type Direction = "across" | "down";

const SPACING = {
  across: { rankdir: "LR", nodesep: 20, ranksep: 32, edgesep: 14 },
  down: { rankdir: "TB", nodesep: 32, ranksep: 30, edgesep: 24 },
} as const;
const REGION_PADDING = 14;
const REGION_HEADER = 52;

/** Dagre cannot join an edge to a cluster, so each region is laid out alone and then placed as one node. */
export function layOut(outline: Outline, direction: Direction, parent: string | null = null): Layout {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ ...SPACING[direction] });
  const regions = new Set(outline.nodes.map((node) => node.parent));
  const insides = new Map<string, Layout>();
  for (const node of outline.nodes.filter((node) => node.parent === parent)) {
    const inside = regions.has(node.id) && layOut(outline, direction, node.id);
    if (inside) insides.set(node.id, inside);
    graph.setNode(key(node.id), inside ? regionSize(inside) : { ...node.size });
  }
  const edges = outline.edges.filter((edge) => graph.hasNode(key(edge.source)));
  for (const { id, source, target, label } of edges) {
    graph.setEdge(key(source), key(target), label ? { ...labelSize(label), labelpos: "c" } : {}, key(id));
  }
  dagre(graph);
  putInOrder(graph, direction === "across" ? "y" : "x");

  const { width = 1, height = 1 } = graph.graph();
  const layout: Layout = { width, height, boxes: new Map(), routes: new Map() };
  for (const name of graph.nodes()) {
    const { x, y, width, height } = graph.node(name);
    const box = { x: x - width / 2, y: y - height / 2, width, height };
    layout.boxes.set(name.slice(1), box);
    const inside = insides.get(name.slice(1));
    if (inside) embed(inside, layout, { x: x - inside.width / 2, y: box.y + REGION_HEADER });
  }
  for (const { id, source, target } of edges) {
    const { points, x = 0, y = 0 } = graph.edge(key(source), key(target), key(id));
    layout.routes.set(id, { points, label: { x, y } });
  }
  return layout;
}

/** Dagre may give the mirror image of a layout. This flips it, so that sibling nodes keep their order. */
function putInOrder(graph: Graph, across: "x" | "y") {
  const along = across === "x" ? "y" : "x";
  const nodes: Point[] = graph.nodes().map((name) => graph.node(name));
  const lastInRank = new Map<number, Point>();
  let order = 0;
  for (const node of nodes) {
    order += Math.sign(node[across] - (lastInRank.get(node[along]) ?? node)[across]);
    lastInRank.set(node[along], node);
  }
  if (order >= 0) return;
  const side = graph.graph()[across === "x" ? "width" : "height"] ?? 0;
  const routes = graph.edges().map((edge) => graph.edge(edge));
  for (const point of new Set([...nodes, ...routes, ...routes.flatMap((route) => route.points)])) {
    if (across in point) point[across] = side - point[across];
  }
}

// Dagre keeps names in plain objects, where "constructor" is already taken.
const key = (id: string) => `:${id}`;

function regionSize(inside: Size): Size {
  return {
    width: Math.max(inside.width + 2 * REGION_PADDING, 220),
    height: inside.height + REGION_HEADER + REGION_PADDING,
  };
}

function embed(inside: Layout, outside: Layout, at: Point) {
  const moved = <P extends Point>(point: P): P => ({ ...point, x: point.x + at.x, y: point.y + at.y });
  for (const [id, box] of inside.boxes) outside.boxes.set(id, moved(box));
  for (const [id, route] of inside.routes) {
    outside.routes.set(id, { points: route.points.map(moved), label: moved(route.label) });
  }
}
