"""A document whose JSON types have been checked, read into nodes and edges."""

from dataclasses import dataclass, field
from functools import cached_property

from axiom_nb.model.data.fields import Field
from axiom_nb.model.values import Json, JsonObject


def blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def whole(value: Json) -> bool:
    """Whether it is a whole number. JSON makes no difference between 2 and 2.0."""
    return type(value) in (int, float) and abs(value) < 2**31 and value == int(value)


def qualified(region: str | None, inner_id: str) -> str:
    return inner_id if region is None else f"{region}/{inner_id}"


@dataclass(eq=False)
class Edge:
    id: str
    source: str
    target: str
    condition: str | None = None
    priority: int = 0
    is_default: bool = False
    is_timeout: bool = False
    is_error: bool = False
    error_code: str | None = None

    @property
    def unconditional(self) -> bool:
        return self.condition is None and not self.is_default


@dataclass(eq=False)
class Node:
    id: str
    type: str
    name: str | None
    config: JsonObject
    incoming: list[Edge] = field(default_factory=list)
    # By ascending priority, ties in file order.
    outgoing: list[Edge] = field(default_factory=list)

    @cached_property
    def ordinary(self) -> list[Edge]:
        return [edge for edge in self.outgoing if not edge.is_timeout and not edge.is_error]

    @cached_property
    def timeout_edges(self) -> list[Edge]:
        return [edge for edge in self.outgoing if edge.is_timeout]

    @cached_property
    def mode(self) -> Json:
        """How many of its ordinary edges a run takes: "one", "some" or "all"."""
        if self.type == "split":
            return self.config.get("mode")
        forks = len(self.ordinary) > 1 and all(edge.unconditional for edge in self.ordinary)
        return "all" if forks else "one"

    @property
    def interrupting(self) -> bool:
        """Whether its timeout ends it, rather than start a side path."""
        return self.type != "region" or self.config.get("interrupting") is not False


class Graph:
    """The workflow itself, or the inside of the node `region`."""

    def __init__(self, source: JsonObject, region: str | None = None) -> None:
        self.region = region
        self.nodes = [self._node(node) for node in source.get("nodes") or ()]
        self.edges = [self._edge(edge) for edge in source.get("edges") or ()]
        self.by_id = {node.id: node for node in self.nodes}
        for edge in sorted(self.edges, key=lambda edge: edge.priority):
            if edge.source in self.by_id and edge.target in self.by_id:
                self.by_id[edge.source].outgoing.append(edge)
                self.by_id[edge.target].incoming.append(edge)

    def ids_of(self, node_type: str) -> list[str]:
        return [node.id for node in self.nodes if node.type == node_type]

    def successors(self, node_id: str) -> list[str]:
        return [edge.target for edge in self.by_id[node_id].outgoing]

    def predecessors(self, node_id: str) -> list[str]:
        return [edge.source for edge in self.by_id[node_id].incoming]

    def split_of(self, join: Node) -> Node | None:
        """The parallel split that a join names."""
        name = join.config.get("split")
        split = self.by_id.get(qualified(self.region, name)) if isinstance(name, str) else None
        return split if split and split.type == "split" and split.mode != "one" else None

    def _node(self, node: JsonObject) -> Node:
        name = None if blank(node.get("name")) else node["name"]
        return Node(qualified(self.region, node["id"]), node["type"], name, node.get("config") or {})

    def _edge(self, edge: JsonObject) -> Edge:
        return Edge(
            id=qualified(self.region, edge["id"]),
            source=qualified(self.region, edge["source"]),
            target=qualified(self.region, edge["target"]),
            condition=None if blank(edge.get("condition")) else edge["condition"],
            priority=edge.get("priority") or 0,
            is_default=bool(edge.get("isDefault")),
            is_timeout=bool(edge.get("isTimeout")),
            is_error=bool(edge.get("isError")),
            error_code=None if blank(edge.get("errorCode")) else edge["errorCode"],
        )


def read_graphs(workflow: JsonObject) -> list[Graph]:
    """The workflow's graph first, then those of its regions, however deep."""
    graphs = [Graph(workflow)]
    for graph in graphs:
        graphs.extend(Graph(node.config, node.id) for node in graph.nodes if node.type == "region")
    return graphs


def graph_inputs(workflow: JsonObject) -> list[Field]:
    """The inputs of its start node. Leaves out `subject`, which the engine gives to every run."""
    configs = (
        node.get("config") or {} for node in workflow.get("nodes") or () if node.get("type") == "start"
    )
    fields = {field.get("name"): field for config in configs for field in config.get("inputs") or ()}
    return [field for name, field in fields.items() if not blank(name) and name != "subject"]
