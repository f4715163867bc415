/** Where nodes and edges are drawn. */
import { layout as dagre, Graph } from "@dagrejs/dagre";
import { edgesOf, nodesOf, type Point, positionOf } from "./graph";
import { asText, type JsonObject } from "./json";

export interface Size {
  width: number;
  height: number;
}
export type Box = Point & Size;

export const NODE: Size = { width: 150, height: 44 };
const TERMINAL: Size = { width: 120, height: 30 };
const BOWS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6].map((step) => step * 56);
const SAMPLES = Array.from({ length: 15 }, (_, index) => (index + 1) / 16);

export const isTerminal = (node: JsonObject) => node.type === "start" || node.type === "end";
const sizeOf = (node: JsonObject) => (isTerminal(node) ? TERMINAL : NODE);
export const centre = (box: Box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

export function edgeCaption(edge: JsonObject) {
  const role = edge.isTimeout
    ? "timeout"
    : edge.isError
      ? asText(edge.errorCode) || "error"
      : edge.isDefault
        ? "otherwise"
        : "";
  const caption = asText(edge.label) || role || asText(edge.condition);
  return caption.length > 24 ? `${caption.slice(0, 23)}…` : caption;
}

const captionWidth = (edge: JsonObject) => edgeCaption(edge).length * 6;

/** The indexes of each edge's two nodes, or null if it names one that is not there. */
export function endsOf(graph: unknown) {
  const indexes = new Map(
    nodesOf(graph)
      .map((node, index) => [node.id, index] as const)
      .reverse(),
  );
  return edgesOf(graph).map((edge) => {
    const [source, target] = [indexes.get(edge.source), indexes.get(edge.target)];
    return source === undefined || target === undefined ? null : { source, target };
  });
}

/** A place for every node, top to bottom, which suits a canvas that shares its width with a form. */
export function arranged(graph: unknown): Point[] {
  const [nodes, edges] = [nodesOf(graph), edgesOf(graph)];
  const plan = new Graph();
  plan.setGraph({ rankdir: "TB", nodesep: 36, ranksep: 36, edgesep: 30 });
  for (const [index, node] of nodes.entries()) plan.setNode(`n${index}`, { ...sizeOf(node) });
  for (const [index, ends] of endsOf(graph).entries()) {
    const width = captionWidth(edges[index] ?? {});
    const room = width ? { width, height: 22, labelpos: "c" } : {};
    if (ends && ends.source !== ends.target) plan.setEdge(`n${ends.source}`, `n${ends.target}`, room);
  }
  dagre(plan);
  return nodes.map((_, index) => {
    const { x, y, width, height } = plan.node(`n${index}`);
    return { x: Math.round(x - width / 2), y: Math.round(y - height / 2) };
  });
}

/** A graph with no positions is laid out. Where only some nodes lack one, those go in a row below. */
export function boxesOf(graph: unknown): Box[] {
  const nodes = nodesOf(graph);
  const stored = nodes.map(positionOf);
  const known = stored.filter((place) => place !== null);
  const [left, below] = [Math.min(...known.map(({ x }) => x)), Math.max(...known.map(({ y }) => y)) + 100];
  let strays = 0;
  const places = known.length
    ? stored.map((place) => place ?? { x: left + 180 * strays++, y: below })
    : arranged(graph);
  return nodes.map((node, index) => ({ ...(places[index] as Point), ...sizeOf(node) }));
}

export function boundsOf(boxes: Box[]): Box {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  return { x, y, width: right - x, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

const overlap = (a: Box, b: Box, gap: number) =>
  a.x < b.x + b.width + gap &&
  b.x < a.x + a.width + gap &&
  a.y < b.y + b.height + gap &&
  b.y < a.y + a.height + gap;

/** The place for a new node with its centre at `wanted`, or else the first free one to the right. */
export function freePlace(boxes: Box[], wanted: Point): Point {
  const box = {
    ...NODE,
    x: Math.round(wanted.x - NODE.width / 2),
    y: Math.round(wanted.y - NODE.height / 2),
  };
  while (boxes.some((other) => overlap(box, other, 12))) box.x += 30;
  return { x: box.x, y: box.y };
}

/** How far each edge bends aside, to pass other nodes and to keep off edges between the same two. */
export function bowsOf(graph: unknown, boxes: Box[]): number[] {
  const taken = new Set<string>();
  const edges = edgesOf(graph);
  return endsOf(graph).map((ends, index) => {
    if (!ends) return 0;
    const { source, target } = ends;
    const [from, to] = [boxes[source] as Box, boxes[target] as Box];
    const lane = (bow: number) =>
      source <= target ? `${source} ${target} ${bow}` : `${target} ${source} ${-bow}`;
    const free = BOWS.filter((bow) => !taken.has(lane(bow)));
    const span = boundsOf([from, to]);
    const near = boxes.filter((box) => box !== from && box !== to && overlap(box, span, 170));
    const clear = (bow: number) => {
      const { along } = curve(from, to, bow);
      const [middle, width] = [along(0.5), captionWidth(edges[index] ?? {})];
      const caption = { x: middle.x - width / 2, y: middle.y, width, height: 0 };
      const parts = [caption, ...SAMPLES.map((t) => ({ ...along(t), width: 0, height: 0 }))];
      return parts.every((part) => !near.some((box) => overlap(part, box, 8)));
    };
    const bow = free.find(clear) ?? free[0] ?? 0;
    taken.add(lane(bow));
    return bow;
  });
}

/** A quadratic curve from the border of one box to the border of another. */
export function curve(from: Box, to: Box, bow: number) {
  const [a, b] = [centre(from), centre(to)];
  const length = Math.hypot(b.x - a.x, b.y - a.y);
  const control = length
    ? { x: (a.x + b.x) / 2 + ((b.y - a.y) / length) * bow, y: (a.y + b.y) / 2 - ((b.x - a.x) / length) * bow }
    : { x: a.x + from.width / 2 + 70 + Math.abs(bow), y: a.y };
  // An edge from a node to itself loops out of its right side.
  const side = (rise: number) => ({ x: from.x + from.width, y: a.y + rise });
  const [start, end] = length ? [border(from, control), border(to, control)] : [side(-11), side(11)];
  const along = (t: number) => {
    const mix = (axis: "x" | "y") =>
      (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
    return { x: mix("x"), y: mix("y") };
  };
  return { start, control, end, along };
}

function border(box: Box, toward: Point): Point {
  const { x, y } = centre(box);
  const [dx, dy] = [toward.x - x, toward.y - y];
  const share = Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy), 1);
  return { x: x + dx * share, y: y + dy * share };
}
