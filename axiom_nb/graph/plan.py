"""One revision of a workflow, ready to run."""

from axiom_nb.graph.document import read_graphs
from axiom_nb.graph.node_types import NODE_TYPES
from axiom_nb.graph.nodes import Runnable
from axiom_nb.graph.problems import Report
from axiom_nb.graph.topology import find_joins
from axiom_nb.model.errors import Conflict
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject


class Plan(dict[str, Runnable]):
    """Nodes by id, each prepared on its first visit."""

    def __init__(self, workflow: JsonObject, limits: Limits) -> None:
        graphs, unread = read_graphs(workflow), Report([], limits)
        self._limits = limits
        self._defaults = workflow.get("defaults") or {}
        self._nodes = {node.id: node for graph in graphs for node in graph.nodes}
        # By region; the workflow's own is under None.
        self.starts = {graph.region: graph.ids_of("start")[0] for graph in graphs}
        self.joins = {fork: join for graph in graphs for fork, join in find_joins(graph, unread).items()}

    def __missing__(self, node_id: str) -> Runnable:
        if (node := self._nodes.get(node_id)) is None:
            raise Conflict(f"The run stands at the node {node_id!r}, which this revision does not have.")
        runnable = self[node_id] = NODE_TYPES[node.type].runnable(node, self._limits, self._defaults)
        return runnable
