/** Where the editor draws the nodes of a graph. */
import type { Link } from "../canvas/curves";
import { type Box, centredOn, isTerminal, overlap, type Point, type Size } from "../canvas/geometry";
import { layOut } from "../canvas/layout";
import { edgesOf, nodesOf, positionOf } from "./graph";
import { asText, type JsonObject } from "./json";

export const NODE: Size = { width: 150, height: 44 };
const TERMINAL: Size = { width: 120, height: 30 };

const sizeOf = (node: JsonObject) => (isTerminal(node) ? TERMINAL : NODE);

function labelOf(edge: JsonObject) {
  if (asText(edge.label)) return asText(edge.label);
  if (edge.isTimeout) return "timeout";
  if (edge.isError) return asText(edge.errorCode) || "error";
  return edge.isDefault ? "otherwise" : asText(edge.condition);
}

/** One for each edge, or null for an edge that names a missing node. */
export function linksOf(graph: unknown): (Link | null)[] {
  const indexes = new Map(
    nodesOf(graph)
      .map((node, index) => [node.id, index] as const)
      .reverse(),
  );
  return edgesOf(graph).map((edge) => {
    const [source, target] = [indexes.get(edge.source), indexes.get(edge.target)];
    return source === undefined || target === undefined ? null : { source, target, label: labelOf(edge) };
  });
}

/** A place for every node, from top to bottom, which suits a canvas that has a form beside it. */
export function arranged(graph: unknown): Point[] {
  const nodes = nodesOf(graph).map((node, index) => ({ id: `${index}`, parent: null, size: sizeOf(node) }));
  const edges = linksOf(graph).flatMap((link, index) =>
    link && link.source !== link.target
      ? { id: `${index}`, source: `${link.source}`, target: `${link.target}`, label: link.label }
      : [],
  );
  const { boxes } = layOut({ nodes, edges }, "down");
  return nodes.map(({ id }) => rounded(boxes.get(id) as Box));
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

/** The place for a new node with its centre at `wanted`, or else the first free place to the right. */
export function freePlace(boxes: Box[], wanted: Point): Point {
  const box = centredOn(wanted, NODE);
  while (boxes.some((other) => overlap(box, other, 12))) box.x += 30;
  return rounded(box);
}

const rounded = ({ x, y }: Point) => ({ x: Math.round(x), y: Math.round(y) });
