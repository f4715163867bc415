/** What the engine's validation found, and where that is in the document. */
import type { DraftProblem } from "../generated/services/editing/graph_drafts";
import { edgesOf, type Item, nodesOf } from "./graph";
import { asText, at } from "./json";

export interface Place {
  regions: number[];
  item: Item;
}

export type Located = DraftProblem & { place: Place | null };

/** Inside a region the engine's ids read `<region>/<id>`, and an id may itself hold a slash. */
export function located(workflow: unknown, problems: DraftProblem[]): Located[] {
  const places = { nodes: new Map<string, Place>(), edges: new Map<string, Place>() };
  const visit = (graph: unknown, regions: number[], prefix: string) => {
    for (const [index, edge] of edgesOf(graph).entries()) {
      places.edges.set(prefix + asText(edge.id), { regions, item: { list: "edges", index } });
    }
    for (const [index, node] of nodesOf(graph).entries()) {
      const id = prefix + asText(node.id);
      places.nodes.set(id, { regions, item: { list: "nodes", index } });
      if (node.type === "region") visit(at(node, ["config"]), [...regions, index], `${id}/`);
    }
  };
  if (problems.length > 0) visit(workflow, [], "");
  return problems.map((problem) => {
    const place = problem.edge_id
      ? places.edges.get(problem.edge_id)
      : problem.node_id && places.nodes.get(problem.node_id);
    return { ...problem, place: place || null };
  });
}

export const keyOf = (item: Item) => `${item.list}-${item.index}`;

/** The problems of each item of one graph, errors first. A region also has those of everything inside it. */
export function byItem(problems: Located[], regions: number[]) {
  const found = new Map<string, Located[]>();
  for (const problem of problems) {
    const { place } = problem;
    if (!place || !regions.every((index, depth) => place.regions[depth] === index)) continue;
    const holder = place.regions[regions.length];
    const key = keyOf(holder === undefined ? place.item : { list: "nodes", index: holder });
    found.set(key, [...(found.get(key) ?? []), problem]);
  }
  return found;
}
