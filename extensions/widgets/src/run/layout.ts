import { layout as dagre, Graph, type Point } from "@dagrejs/dagre";
import { type Drawing, type RunNode, typeName } from "./state";

export interface Size {
  width: number;
  height: number;
}
export type Box = Point & Size;
export interface Route {
  points: Point[];
  label: Point;
}
export interface Layout extends Size {
  boxes: Map<string, Box>;
  routes: Map<string, Route>;
}

const NODE_HEIGHT = 42;
const REGION_PADDING = 14;
const REGION_HEADER = 52;
const READABLE_ZOOM = 0.85;

export const isTerminal = (node: RunNode) => node.type === "start" || node.type === "end";

export const shortLabel = (label: string) => (label.length > 22 ? `${label.slice(0, 21)}…` : label);

/** The zoom at which all of a layout shows. */
export const fittingZoom = (layout: Size, room: Size) =>
  Math.min(1, room.width / layout.width, room.height / layout.height);

/** Left to right, unless that is too small to read and top to bottom is larger. */
export function bestLayout(drawing: Drawing, room: Size): Layout {
  const across = arrange(drawing, null, "LR");
  if (fittingZoom(across, room) >= READABLE_ZOOM) return across;
  const down = arrange(drawing, null, "TB");
  return fittingZoom(down, room) > fittingZoom(across, room) * 1.1 ? down : across;
}

/** Dagre cannot join an edge to a cluster, so each region is laid out alone and then placed as one node. */
function arrange(drawing: Drawing, parent: string | null, rankdir: "LR" | "TB"): Layout {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 20, ranksep: rankdir === "LR" ? 32 : 24, edgesep: 14 });
  const insides = new Map<string, Layout>();
  for (const node of drawing.nodes.filter((node) => node.parent === parent)) {
    const inside =
      drawing.nodes.some((other) => other.parent === node.id) && arrange(drawing, node.id, rankdir);
    if (inside) insides.set(node.id, inside);
    graph.setNode(key(node.id), inside ? regionSize(inside) : nodeSize(node));
  }
  const edges = drawing.edges.filter((edge) => graph.hasNode(key(edge.source)));
  for (const { id, source, target, label } of edges) {
    const size = label ? { width: textWidth(shortLabel(label), "11px"), height: 18, labelpos: "c" } : {};
    graph.setEdge(key(source), key(target), size, key(id));
  }
  dagre(graph);
  putInOrder(graph, rankdir === "LR" ? "y" : "x");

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

/** Dagre is as happy with a layout's mirror image. This takes the one whose siblings read in their own order. */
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

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;

function textWidth(text: string, style: string) {
  const family = getComputedStyle(document.body).getPropertyValue("--jp-ui-font-family") || "system-ui";
  ruler.font = `${style} ${family}`;
  return Math.ceil(ruler.measureText(text).width);
}

function nodeSize(node: RunNode): Size {
  const title = textWidth(node.title, "600 12px");
  if (isTerminal(node)) return { width: Math.min(title + 26, 150), height: 28 };
  // Wide enough for any status, so that nothing moves as the run does.
  const state = textWidth(`${typeName(node)} · completed`, "11px");
  return { width: Math.min(Math.max(title, state) + 24, 190), height: NODE_HEIGHT };
}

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
