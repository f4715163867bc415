"""Validation of how one graph's nodes and edges connect."""

from collections import Counter

from axiom_nb.graph.document import Edge, Graph, Node, blank, whole
from axiom_nb.graph.node_types import NODE_TYPES
from axiom_nb.graph.problems import Report, listed, shown
from axiom_nb.graph.traversal import components, reachable
from axiom_nb.model import remedies


def check_structure(graph: Graph, report: Report) -> None:
    _check_terminals(graph, report.node(graph.region))
    _check_edges(graph, report)
    for node in graph.by_id.values():
        here = report.node(node.id)
        _check_connections(node, here)
        _check_timeout_edges(node, here)
        _check_choice(node, here)
    _check_reach(graph, report)
    _check_joins(graph, report)
    _check_receivers(graph, report)
    _check_cycles(graph, report)


def _check_terminals(graph: Graph, report: Report) -> None:
    whole_name = "The workflow" if graph.region is None else "The region"
    if not graph.nodes:
        report.error("EMPTY_WORKFLOW", f"{whole_name} has no nodes.")
        return
    if not (starts := graph.ids_of("start")):
        report.error("NO_START_NODE", f"{whole_name} needs a node of type start.")
    elif len(starts) > 1:
        report.error("MULTIPLE_START_NODES", f"{whole_name} starts at {listed(starts)}. Keep one.")
    if not graph.ids_of("end"):
        report.error("NO_END_NODE", f"{whole_name} needs a node of type end.")


def _check_edges(graph: Graph, report: Report) -> None:
    first: dict[tuple[str, str], Edge] = {}
    for edge in graph.edges:
        here, source = report.edge(edge.id), graph.by_id.get(edge.source)
        if source is None:
            here.error(
                "INVALID_EDGE_SOURCE", f"The edge leaves the node {edge.source!r}, which does not exist."
            )
        if edge.target not in graph.by_id:
            here.error(
                "INVALID_EDGE_TARGET", f"The edge enters the node {edge.target!r}, which does not exist."
            )
        if edge.source == edge.target:
            here.warn("SELF_LOOP_EDGE", f"The edge leads from {edge.source!r} back to itself.")
        twin = first.setdefault((edge.source, edge.target), edge)
        if twin is not edge and not (source and source.type == "split"):
            here.warn("DUPLICATE_EDGE", f"The edge joins the same two nodes as the edge {twin.id!r}.")
        if edge.is_error and edge.is_timeout:
            here.error("INVALID_ERROR_EDGE", f"The edge {remedies.NOT_BOTH_KINDS_OF_EDGE}")
        elif edge.error_code and not edge.is_error:
            here.error("INVALID_ERROR_EDGE", f"The edge {remedies.NEEDS_ERROR_EDGE}")
        if edge.condition:
            _check_condition(edge, edge.condition, here)


def _check_condition(edge: Edge, condition: str, report: Report) -> None:
    report.expression("INVALID_CONDITION", "condition", condition, variables=None, severity="warning")
    for kind, flagged in (
        ("timeout", edge.is_timeout),
        ("error", edge.is_error),
        ("default", edge.is_default),
    ):
        if flagged:
            report.warn(f"{kind.upper()}_EDGE_WITH_CONDITION", f"The condition of {kind} edges is ignored.")


def _check_connections(node: Node, report: Report) -> None:
    if node.type == "start" and node.incoming:
        report.error("START_HAS_INCOMING", f"No edge may enter a start. Remove {_ids(node.incoming)}.")
    if node.type == "end" and node.outgoing:
        report.error("END_HAS_OUTGOING", f"No edge may leave an end. Remove {_ids(node.outgoing)}.")
    if node.type != "start" and not node.incoming:
        if not node.outgoing:
            report.error("DISCONNECTED_NODE", "The node has no edges. Connect it or remove it.")
            return
        report.warn("NO_INCOMING_EDGES", "No edge enters the node.")
    if node.type != "end" and not node.ordinary:
        code = "MISSING_EVENT_EDGE" if node.timeout_edges else "NO_OUTGOING_EDGES"
        report.error(code, "No edge leaves the node when it succeeds. Add one.")


def _check_timeout_edges(node: Node, report: Report) -> None:
    rule = NODE_TYPES[node.type].timeout_edge
    if rule == "never" or node.config.get("timeout") is None:
        for edge in node.timeout_edges:
            report.edge(edge.id).error("INVALID_TIMEOUT_EDGE", f"The node {node.id!r} has no timeout.")
    elif len(node.timeout_edges) > 1:
        report.error("MULTIPLE_TIMEOUT_EDGES", f"Keep one of the timeout edges {_ids(node.timeout_edges)}.")
    elif not node.timeout_edges and rule == "required":
        report.error("MISSING_TIMEOUT_EDGE", f"The node has a timeout, so {remedies.NEEDS_TIMEOUT_EDGE}")


def _check_choice(node: Node, report: Report) -> None:
    edges, is_split = node.ordinary, node.type == "split"
    defaults = [edge for edge in edges if edge.is_default]
    always = [edge for edge in edges if edge.unconditional]
    if is_split and node.mode == "all":
        for edge in edges:
            if edge.condition:
                message = (
                    f"The split {node.id!r} takes every edge. Use the mode 'some', or drop the condition."
                )
                report.edge(edge.id).error("SPLIT_ALL_WITH_CONDITION", message)
        return
    if always and len(always) < len(edges) and not is_split:
        message = f"{_ids(always)} would always be taken, beside conditional or default edges."
        report.error("MIXED_FORK_EDGES", f"{message} {remedies.ADD_CONDITION} or use a split.")
    if edges and not defaults and not always:
        code = "SINGLE_CONDITIONAL_EDGE" if len(edges) == 1 else "NO_DEFAULT_EDGE"
        report.warn(code, f"The run fails here if no condition is true. {remedies.ADD_DEFAULT_EDGE}")
    if len(edges) == 1 and defaults:
        report.edge(edges[0].id).warn(
            "REDUNDANT_DEFAULT_EDGE", f"This is the node's only edge, {remedies.NEEDS_NO_DEFAULT}"
        )
    if len(defaults) > 1:
        report.warn("MULTIPLE_DEFAULT_EDGES", f"Of the defaults {_ids(defaults)}, only the last is taken.")
    counts = Counter(edge.priority for edge in edges)
    if node.mode != "some" and (tied := [edge for edge in edges if counts[edge.priority] > 1]):
        report.warn(
            "DUPLICATE_EDGE_PRIORITY",
            f"{_ids(tied)} have the same priority, so their order in the file decides.",
        )


def _check_reach(graph: Graph, report: Report) -> None:
    starts, ends = graph.ids_of("start"), graph.ids_of("end")
    reached, ending = set(reachable(starts, graph.successors)), set(reachable(ends, graph.predecessors))
    for node_id in graph.by_id:
        if starts and node_id not in reached:
            report.node(node_id).warn("UNREACHABLE_NODE", "No path leads to the node from the start.")
        elif ends and node_id not in ending:
            report.node(node_id).warn("NO_PATH_TO_END", "No path leads from the node to an end.")


def _check_joins(graph: Graph, report: Report) -> None:
    closed: dict[str, str] = {}
    for join in (node for node in graph.nodes if node.type == "join"):
        here, policy = report.node(join.id), join.config.get("policy")
        if (split := graph.split_of(join)) is None:
            named = shown(join.config.get("split"))
            here.error("INVALID_JOIN_SPLIT", f"split must be the id of a 'some' or 'all' split, not {named}.")
            continue
        if (other := closed.setdefault(split.id, join.id)) != join.id:
            here.error("INVALID_JOIN_SPLIT", f"The split {split.id!r} is already closed by {other!r}.")
        count = len(split.ordinary)
        if policy not in (None, "all", "any") and not (whole(policy) and 1 <= join.config["policy"] <= count):
            rule = f"'all', 'any' or a number from 1 to {count}, the edges of {split.id!r}"
            here.error("INVALID_JOIN_POLICY", f"policy must be {rule}; not {shown(policy)}.")


def _check_receivers(graph: Graph, report: Report) -> None:
    first: dict[tuple[object, ...], str] = {}
    for node in graph.nodes:
        if node.type == "receive-event" and not blank(event_type := node.config.get("eventType")):
            keys = node.config.get("correlationKey") or {}
            settings = (event_type, keys.get("subscriptionKey"), keys.get("eventKey"))
            twin = first.setdefault((*settings, *(node.config.get("match") or ())), node.id)
            if twin != node.id:
                report.node(node.id).warn("DUPLICATE_EVENT_RECEIVER", f"{twin!r} waits for the same events.")


def _check_cycles(graph: Graph, report: Report) -> None:
    actions = dict.fromkeys(node.id for node in graph.by_id.values() if node.type == "action")

    def successors(node_id: str) -> list[str]:
        return [target for target in graph.successors(node_id) if target in actions]

    for cycle in components(actions, successors):
        if len(cycle) > 1 or cycle[0] in successors(cycle[0]):
            message = f"{listed(cycle)} can repeat without waiting for a person, an event or a timer."
            report.node(cycle[0]).warn("AUTOMATED_CYCLE", message)


def _ids(edges: list[Edge]) -> str:
    return listed(edge.id for edge in edges)
