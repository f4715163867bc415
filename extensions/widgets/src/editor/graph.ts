/** Reads and changes one graph: the workflow's own, or a region's. A draft may hold any JSON at all. */
import type { Point } from "../canvas/geometry";
import type { NodeForm } from "../generated/services/editing/guide";
import {
  asList,
  asNumber,
  asObject,
  asText,
  at,
  isObject,
  type JsonObject,
  type Path,
  put,
  unused,
} from "./json";

/** A node or an edge, by its index: ids can be missing or repeated, and are edited. */
export interface Item {
  list: "nodes" | "edges";
  index: number;
}

export const nodesOf = (graph: unknown) => asList(at(graph, ["nodes"])).map(asObject);
export const edgesOf = (graph: unknown) => asList(at(graph, ["edges"])).map(asObject);
export const idsOf = (items: JsonObject[]) => items.map((item) => item.id);
export const titleOf = (node: JsonObject) => asText(node.name).trim() || asText(node.id);

/** Where the workflow is in its document, which may wrap it. */
export const workflowPath = (document: unknown): Path =>
  isObject(document) && "content" in document && !("nodes" in document) ? ["content"] : [];

/** From the workflow to the graph inside these regions, each given by its index in the one before. */
export const regionPath = (regions: number[]): Path => regions.flatMap((index) => ["nodes", index, "config"]);

export function positionOf(node: JsonObject): Point | null {
  const [x, y] = [asNumber(at(node, ["position", "x"])), asNumber(at(node, ["position", "y"]))];
  return Number.isFinite(x) && Number.isFinite(y) ? { x, y } : null;
}

const emptyGraph = (start: JsonObject) => ({
  nodes: [
    { id: "start", type: "start", name: "Start", config: start },
    { id: "end", type: "end", name: "End" },
  ],
  edges: [{ id: "edge", source: "start", target: "end" }],
});

export const emptyWorkflow = (id: string) => ({ id, name: id, ...emptyGraph({ inputs: [] }) });

/** Stores where each node is drawn. One that has not moved stays as it was written. */
export function placed(graph: unknown, places: Point[]) {
  const nodes = asList(at(graph, ["nodes"])).map((node, index) => {
    const [old, place] = [positionOf(asObject(node)), places[index]];
    if (!isObject(node) || !place || (old?.x === place.x && old.y === place.y)) return node;
    return {
      ...node,
      position: { ...asObject(node.position), x: Math.round(place.x), y: Math.round(place.y) },
    };
  });
  return put(graph, ["nodes"], nodes);
}

export function withNode(
  graph: unknown,
  kind: NodeForm,
  position: Point | null,
): [graph: unknown, id: string] {
  const nodes = nodesOf(graph);
  const { name: type, label } = kind;
  const id = unused(label.toLowerCase(), idsOf(nodes));
  const node = {
    id,
    type,
    name: label + id.slice(label.length).replace("-", " "),
    config: kind.has_graph ? emptyGraph({}) : kind.initial,
    position: position ?? undefined,
  };
  return [put(graph, ["nodes", nodes.length], type === "join" ? closingASplit(node, nodes) : node), id];
}

function closingASplit(join: JsonObject, nodes: JsonObject[]) {
  const closed = new Set(nodes.map((node) => node.type === "join" && at(node, ["config", "split"])));
  const split = nodes.findLast((node) => node.type === "split" && !closed.has(node.id));
  return put(join, ["config", "split"], split?.id);
}

export function withEdge(graph: unknown, source: unknown, target: unknown) {
  const edges = edgesOf(graph);
  const siblings = edges.filter((edge) => edge.source === source);
  // The new edge is tried after the node's other edges, so that no two have the same priority.
  const priority = siblings.length
    ? Math.max(...siblings.map((edge) => asNumber(edge.priority) || 0)) + 1
    : undefined;
  return put(graph, ["edges", edges.length], { id: unused("edge", idsOf(edges)), source, target, priority });
}

/** The edge, with its condition, now leads to the node, and a new one leads on from there. */
export function withNodeOnEdge(graph: unknown, edge: number, id: string) {
  const target = at(graph, ["edges", edge, "target"]);
  return withEdge(put(graph, ["edges", edge, "target"], id), id, target);
}

/** Removing a node also removes its edges, unless another node has the same id. */
export function without(graph: unknown, { list, index }: Item) {
  const id = at(graph, [list, index, "id"]);
  const rest = put(graph, [list, index], undefined);
  if (list === "edges" || idsOf(nodesOf(rest)).includes(id)) return rest;
  const apart = (edge: unknown) => at(edge, ["source"]) !== id && at(edge, ["target"]) !== id;
  return put(rest, ["edges"], asList(at(graph, ["edges"])).filter(apart));
}

/** Changes an item's id. Edges and joins that name a node get its new id too. */
export function renamed(graph: unknown, { list, index }: Item, id: string) {
  const old = at(graph, [list, index, "id"]);
  const result = put(graph, [list, index, "id"], id);
  if (list === "edges" || old === undefined || idsOf(nodesOf(result)).includes(old)) return result;
  const references: Path[] = [
    ...edgesOf(graph).flatMap((_, edge) => ["source", "target"].map((end) => ["edges", edge, end])),
    ...nodesOf(graph).flatMap((node, join) =>
      node.type === "join" ? [["nodes", join, "config", "split"]] : [],
    ),
  ];
  return references
    .filter((path) => at(graph, path) === old)
    .reduce((next, path) => put(next, path, id), result);
}
