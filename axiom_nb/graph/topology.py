"""Where parallel branches run and meet: infers each fork's join, and refuses branches that cannot work.

Forks, splits and side paths are examined innermost first. A sound one is then replaced by a single edge to
its join, so those around it never walk its nodes again and the whole takes linear time.
"""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal

from axiom_nb.graph.document import Edge, Graph, Node
from axiom_nb.graph.problems import Report, listed
from axiom_nb.graph.traversal import components, postorder, reachable

# Explaining an unsound one can take a walk of the whole graph.
_MOST_EXPLAINED = 25

_Kind = Literal["fork", "split", "side path"]


@dataclass
class _Survey:
    """What lies between some entry edges and their join."""

    entries: list[Edge]
    join: str | None
    edges: dict[Edge, None] = field(default_factory=dict)
    ends: dict[str, None] = field(default_factory=dict)
    arrivals: Counter[Edge] = field(default_factory=Counter)
    returning: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    intruding: list[Edge] = field(default_factory=list)
    foreign_joins: list[str] = field(default_factory=list)

    def faults(self, kind: _Kind) -> dict[str, str]:
        """Messages by code."""
        faults, join = {}, self.join
        if self.returning:
            faults["PARALLEL_REGION_CYCLE"] = (
                f"A branch returns to its own {kind} from {listed(self.returning)}. Loop back after the join."
            )
        elif crossing := self._crossing(kind):
            faults["CROSSING_PARALLEL_REGIONS"] = crossing
        if kind != "fork":
            return faults
        if self.ends:
            faults["PARALLEL_BRANCH_REACHES_END"] = (
                f"A branch reaches the end {listed(self.ends)} before the branches meet. "
                "Lead them all to one node, or use a split, whose branches may end."
            )
        elif join is None:
            faults["FORK_WITHOUT_JOIN"] = "The branches never meet. Lead them all to one node."
        uneven = [entry.target for entry in self.entries if self.arrivals[entry] != 1]
        if join is not None and uneven and not self.shared:
            faults["UNBALANCED_PARALLEL"] = (
                f"The branch through {listed(uneven)} needs exactly one edge of its own into the join "
                f"{join!r}. Merge its paths before the join, or use a split and a join."
            )
        return faults

    def _crossing(self, kind: _Kind) -> str | None:
        if self.shared:
            return f"Branches of the {kind} share {listed(self.shared)}. They may meet only at their join."
        if self.foreign_joins:
            return f"The {kind} leads into {listed(self.foreign_joins)}, the join of a split outside it."
        if self.intruding:
            edge = self.intruding[0]
            return (
                f"The edge from {edge.source!r} to {edge.target!r} comes from outside the {kind}, "
                f"whose {'nodes and join' if self.join else 'nodes'} must be its own."
            )
        return None


def find_joins(graph: Graph, report: Report) -> dict[str, str | None]:
    """The join of each sound fork and parallel split. The unsound ones are reported."""
    topology, joins, unsound = _Topology(graph), {}, 0
    for node_id in postorder([*graph.ids_of("start"), *graph.by_id], graph.successors):
        node = graph.by_id[node_id]
        for kind, survey in topology.surveys(node):
            if faults := survey.faults(kind):
                unsound += 1
                for code, message in faults.items():
                    report.node(node_id).error(code, message)
            else:
                topology.contract(node, survey, kind)
                if kind != "side path":
                    joins[node_id] = survey.join
        if unsound >= _MOST_EXPLAINED:
            break
    return joins


class _Topology:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.outgoing = {node.id: dict.fromkeys(node.outgoing) for node in graph.by_id.values()}
        self.incoming = {node.id: dict.fromkeys(node.incoming) for node in graph.by_id.values()}
        joins = (node for node in graph.by_id.values() if node.type == "join")
        self.split_of = {join.id: split.id for join in joins if (split := graph.split_of(join))}
        self.join_of = {split: join for join, split in self.split_of.items()}

    def surveys(self, node: Node) -> list[tuple[_Kind, _Survey]]:
        found: list[tuple[_Kind, _Survey]] = []
        if not node.interrupting and node.timeout_edges:
            found.append(("side path", self._survey(node, node.timeout_edges[:1], None)))
        if node.type == "split" and node.mode in ("some", "all"):
            found.append(("split", self._survey(node, node.ordinary, self.join_of.get(node.id))))
        elif node.mode == "all":
            survey = self._survey(node, node.ordinary, self._first_meeting(node))
            if survey.faults("fork"):
                survey = self._survey(node, node.ordinary, self._first_common(node))
            found.append(("fork", survey))
        return found

    def contract(self, node: Node, survey: _Survey, kind: _Kind) -> None:
        for edge in survey.edges:
            self.incoming[edge.target].pop(edge, None)
        for edge in survey.entries:
            del self.outgoing[node.id][edge]
        # Of two ends, one at least is not the join of a fork around it, which is all that matters.
        exits = [] if kind == "side path" else [survey.join, *list(survey.ends)[:2]]
        for target in filter(None, exits):
            edge = Edge("", node.id, target)
            self.outgoing[node.id][edge] = self.incoming[target][edge] = None

    def _survey(self, origin: Node, entries: list[Edge], join: str | None) -> _Survey:
        survey = _Survey(entries, join)
        lanes: dict[str, object] = {}
        for entry in entries:
            # Edges of a split that share a target run the same nodes, each for itself.
            lane = entry.target if origin.type == "split" else entry
            edges = [entry]
            for edge in edges:
                survey.edges[edge] = None
                if (target := edge.target) == join:
                    survey.arrivals[entry] += 1
                elif target == origin.id:
                    survey.returning.append(edge.source)
                elif self.graph.by_id[target].type == "end":
                    survey.ends[target] = None
                elif target not in lanes:
                    lanes[target] = lane
                    edges.extend(self.outgoing[target])
                elif lanes[target] != lane:
                    survey.shared.append(target)
        guarded = [*lanes, join] if join else lanes
        survey.intruding = [
            edge for node in guarded for edge in self.incoming[node] if edge not in survey.edges
        ]
        survey.foreign_joins = [node for node in lanes if self.split_of.get(node, node) not in lanes]
        return survey

    def _successors(self, node_id: str, fork: Node) -> list[str]:
        return [edge.target for edge in self.outgoing[node_id] if edge.target != fork.id]

    def _first_meeting(self, fork: Node) -> str | None:
        """Grows the branches in turns until two touch. Those of a sound fork touch only at its join."""
        lanes: dict[str, int] = {fork.id: -1}
        turns = deque((lane, [edge.target]) for lane, edge in enumerate(fork.ordinary))
        while turns:
            lane, frontier = turn = turns.popleft()
            if (node_id := frontier.pop()) not in lanes:
                lanes[node_id] = lane
                frontier.extend(self._successors(node_id, fork))
            elif lanes[node_id] not in (lane, -1):
                return node_id
            if frontier:
                turns.append(turn)
        return None

    def _first_common(self, fork: Node) -> str | None:
        """The first node, breadth first from the first branch, that all reach without passing the fork."""
        if not (entries := [edge.target for edge in fork.ordinary if edge.target != fork.id]):
            return None
        # One bit for each branch that reaches the node.
        reached_by: defaultdict[str, int] = defaultdict(int)
        for bit, entry in enumerate(entries):
            reached_by[entry] |= 1 << bit
        for component in components(entries, lambda node_id: self._successors(node_id, fork)):
            bits = 0
            for node_id in component:
                bits |= reached_by[node_id]
            for node_id in component:
                for target in (node_id, *self._successors(node_id, fork)):
                    reached_by[target] |= bits
        everyone = (1 << len(entries)) - 1
        nearest_first = reachable(entries[:1], lambda node_id: self._successors(node_id, fork))
        return next((node_id for node_id in nearest_first if reached_by[node_id] == everyone), None)
