/** Where a new node goes, and what it is connected to. */
import { type Box, boundsOf, centre, type Point } from "../canvas/geometry";
import type { NodeForm } from "../generated/services/editing/guide";
import { freePlace, linksOf, NODE } from "./geometry";
import { edgesOf, type Item, nodesOf, placed, positionOf, withEdge, withNode, withNodeOnEdge } from "./graph";

const STEP = NODE.height + 36;

/** Adds a node at a point, with no edges. */
export function withNodeAt(graph: unknown, boxes: Box[], kind: NodeForm, point: Point) {
  return withNode(placed(graph, boxes), kind, freePlace(boxes, point))[0];
}

/** Adds a node on the chosen edge or after the chosen node. A graph with no positions is given none. */
export function withNodeAfter(graph: unknown, boxes: Box[], kind: NodeForm, chosen: Item | null) {
  const [nodes, ends, type] = [nodesOf(graph), linksOf(graph), kind.name];
  const edge = type === "start" || type === "end" ? undefined : edgeToSplice(graph, type, chosen);
  const source =
    edge === undefined ? (chosen?.list === "nodes" ? chosen.index : undefined) : ends[edge]?.source;
  const [from, to] = [boxes[source ?? -1], boxes[ends[edge ?? -1]?.target ?? -1]];

  const [roomy, place] = nodes.some(positionOf) ? makeRoom(boxes, from, to) : [null, null];
  const [added, id] = withNode(roomy ? placed(graph, roomy) : graph, kind, place);
  if (edge !== undefined) return withNodeOnEdge(added, edge, id);
  const before = nodes[source ?? -1];
  return before && before.type !== "end" && type !== "start" ? withEdge(added, before.id, id) : added;
}

/** The chosen edge, or the only one that leaves the chosen node, unless that node is there to branch. */
function edgeToSplice(graph: unknown, type: string, chosen: Item | null) {
  const edges = [...edgesOf(graph).entries()];
  if (!chosen) return edges.length === 1 && nodesOf(graph).length === 2 ? 0 : undefined;
  if (chosen.list === "edges") return chosen.index;
  const node = nodesOf(graph)[chosen.index];
  const leaving = edges.filter(([, edge]) => edge.source === node?.id && !edge.isTimeout && !edge.isError);
  return leaving.length === 1 && (node?.type !== "split" || type === "join") ? leaving[0]?.[0] : undefined;
}

/** Between two nodes, everything beyond the first moves on by one step, whichever way the graph runs. */
function makeRoom(boxes: Box[], from: Box | undefined, to: Box | undefined): [Box[], Point] {
  const origin = from ?? boundsOf(boxes);
  const [a, b] = [centre(origin), to && centre(to)];
  const across = b !== undefined && b.x - a.x > Math.abs(b.y - a.y);
  const [axis, step] = across ? (["x", NODE.width + 50] as const) : (["y", STEP] as const);
  const moved = boxes.map((box) =>
    to && centre(box)[axis] > a[axis] ? { ...box, [axis]: box[axis] + step } : box,
  );
  return [moved, freePlace(moved, { ...a, [axis]: a[axis] + step + (from ? 0 : origin.height / 2) })];
}
