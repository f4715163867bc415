"""The drawing of a graph's run: its nodes and edges, marked with what its steps did."""

import json
from collections.abc import Callable

from axiom_nb.graph.document import Edge, Node, qualified, read_graphs
from axiom_nb.graph.traversal import reachable
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.runs.models import Drawn
from axiom_nb.widgets.text import clipped

NODES = 300
EDGES = 600
_UNVISITED = {"status": None, "visits": 0, "failures": 0, "origin": None}


class GraphDrawing:
    def __init__(self, run_id: str, workflow: JsonObject) -> None:
        self._run_id = run_id
        graphs = read_graphs(workflow)
        self._nodes = {node.id: node for graph in graphs for node in graph.nodes}
        self._edges = {edge.id: edge for graph in graphs for edge in graph.edges}
        self._regions = {node.id: graph.region for graph in graphs for node in graph.nodes}
        self._insides = {graph.region: graph for graph in graphs}
        self._labels = {
            qualified(graph.region, edge["id"]): edge.get("label")
            for graph in graphs
            for edge in (self._nodes[graph.region].config if graph.region else workflow)["edges"]
        }

    def draw(self, query: Callable[..., list[JsonObject]]) -> Drawn:
        every = {row["name"]: row for row in query("visits", run=self._run_id)}
        visits = {name: row for name, row in every.items() if name in self._nodes}
        focus = max(visits, key=lambda name: visits[name]["urgency"], default=next(iter(self._nodes)))
        nodes = self._around(focus)
        edges = [e for node in nodes.values() for e in node.outgoing if e.target in nodes][:EDGES]
        forks = any(node.mode != "one" for node in nodes.values())
        branches = query("branches", run=self._run_id) if forks else []
        taken = {row["id"] for row in query("edges_taken", run=self._run_id, edges=self._exits(edges))}
        taken.update(branch["edge"] for branch in branches)
        progress = self._progress(query, nodes)
        whole = len(nodes) == len(self._nodes) and len(edges) == len(self._edges)
        drawing: JsonObject = {
            "nodes": [
                self._node(node, visits.get(id, _UNVISITED), progress.get(id)) for id, node in nodes.items()
            ],
            "edges": [self._edge(edge, edge.id in taken) for edge in edges],
            "focus": focus,
            "note": None
            if whole
            else f"Showing {len(nodes):,} of {len(self._nodes):,} nodes and {len(edges):,} of "
            f"{len(self._edges):,} edges, around where the run is.",
        }
        for step in query("sending_steps", run=self._run_id) if every.keys() - visits.keys() else ():
            if step["maker"] in nodes and step["name"] in every.keys() - nodes.keys():
                self._add_sending(drawing, step, every[step["name"]])
        order = {id: index for index, id in enumerate(self._edges)}
        branches = sorted(
            (b for b in branches if b["edge"] in order), key=lambda b: (b["split"], order[b["edge"]])
        )
        return Drawn.from_row({"drawing": drawing, "branches": [self._branch(branch) for branch in branches]})

    def _add_sending(self, drawing: JsonObject, step: JsonObject, visits: JsonObject) -> None:
        """The step that sends a report branches off from the node that made it."""
        id, maker = step["name"], step["maker"]
        title = "Send the report" + f" ({step['address'] + 1})" * bool(step["address"])
        place = {"id": id, "parent": self._regions[maker], "type": "send", "title": title}
        drawing["nodes"].append(place | {key: visits[key] for key in _UNVISITED} | {"progress": None})
        ends = {"id": f"{maker} {id}", "source": maker, "target": id}
        drawing["edges"].append(ends | {"label": "", "exceptional": False, "taken": True})

    def _around(self, focus: str) -> dict[str, Node]:
        """The nearest nodes, in file order. None comes without the regions that hold it."""
        if len(self._nodes) <= NODES:
            return self._nodes

        def neighbours(id: str) -> list[str]:
            node, inside = self._nodes[id], self._insides.get(id)
            beside = [edge.target for edge in node.outgoing] + [edge.source for edge in node.incoming]
            return beside + (inside.ids_of("start") if inside else [])

        roots = [focus]
        while region := self._regions[roots[-1]]:
            roots.append(region)
        near = set(reachable(reversed(roots), neighbours)[:NODES])
        return {id: node for id, node in self._nodes.items() if id in near}

    def _exits(self, edges: list[Edge]) -> str:
        """For each edge, the step that comes before it and how that step must end for it to be taken."""
        exits = []
        for edge in edges:
            source = self._nodes[edge.source]
            step, statuses = source.id, ["completed"]
            if edge.is_error:
                statuses = ["failed"] if source.timeout_edges else ["failed", "timed-out"]
            elif edge.is_timeout and source.interrupting:
                statuses = ["timed-out"]
            elif edge.is_timeout:
                step = f"{source.id}:timeout"
            certain = source.mode == "all" and not edge.is_error and not edge.is_timeout
            exits.append(
                {"id": edge.id, "step": step, "statuses": statuses, "target": edge.target, "certain": certain}
            )
        return json.dumps(exits)

    def _progress(self, query: Callable[..., list[JsonObject]], nodes: dict[str, Node]) -> JsonObject:
        ends = [
            {"region": id, "step": end}
            for id, node in nodes.items()
            if node.type == "region" and node.config.get("forEach")
            for end in self._insides[id].ids_of("end")
        ]
        rows = query("region_progress", run=self._run_id, ends=json.dumps(ends)) if ends else []
        return {row.pop("region"): row for row in rows}

    def _node(self, node: Node, visits: JsonObject, progress: JsonObject | None) -> JsonObject:
        place = {
            "id": node.id,
            "parent": self._regions[node.id],
            "type": node.type,
            "title": self._title(node.id),
        }
        return place | {key: visits[key] for key in _UNVISITED} | {"progress": progress}

    def _edge(self, edge: Edge, taken: bool) -> JsonObject:
        usual = (edge.condition or "").replace("context.", "")
        role = "timeout" if edge.is_timeout else "otherwise" if edge.is_default else usual
        return {
            "id": edge.id,
            "source": edge.source,
            "target": edge.target,
            "label": clipped(
                self._labels[edge.id] or ((edge.error_code or "error") if edge.is_error else role)
            ),
            "exceptional": edge.is_timeout or edge.is_error,
            "taken": taken,
        }

    def _branch(self, branch: JsonObject) -> JsonObject:
        edge = self._edges[branch["edge"]]
        label = clipped(self._labels[edge.id] or self._title(edge.target))
        return branch | {
            "split": self._title(edge.source),
            "label": label,
            "node": self._title(branch["node"]),
        }

    def _title(self, id: str) -> str:
        node = self._nodes.get(id)
        return clipped(
            node.name if node and node.name else id.rpartition("/")[2] if self._regions.get(id) else id
        )
