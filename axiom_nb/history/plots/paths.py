"""A workflow's graph, with how often each edge was taken and how long runs stayed before they took it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axiom_nb.graph.document import Edge, Node, read_graphs
from axiom_nb.history.plots.plot import Plot
from axiom_nb.model.contents import FunctionContent, WorkflowContent
from axiom_nb.model.values import JsonObject

# Takes a query's name and further parameters, and gives its DataFrame.
Report = Callable[..., Any]

COLUMNS = ["source", "target", "edge", "kind", "taken", "median_seconds"]
# The drawing keeps the busiest of each.
_NODES, _EDGES = 40, 80


def paths(title: str, about: str, workflow: WorkflowContent, report: Report) -> Plot:
    nodes = report("visits", numbered=isinstance(workflow, FunctionContent))
    runs = int(nodes["runs"].max()) if len(nodes) else 0
    if isinstance(workflow, FunctionContent):
        edges = report("function_edges").assign(edge=None, kind="next")[COLUMNS]
    else:
        nodes, edges = _of_graph(workflow.stored, nodes, report)
    if nodes.empty:
        return Plot(title, "No run has made a step.", edges, None)
    subtitle = f"{about}, {runs:,} runs. On each edge: times taken, and the median time in the step before."
    if len(nodes) > _NODES or len(edges) > _EDGES:
        subtitle += " Only the busiest are drawn."
    return Plot(title, subtitle, edges, partial(_draw, nodes.nlargest(_NODES, "visits").sort_index()))


def _of_graph(workflow: JsonObject, visits: Any, report: Report) -> tuple[Any, Any]:
    import pandas

    graphs = read_graphs(workflow)
    nodes = [node for graph in graphs for node in sorted(graph.nodes, key=lambda n: n.type != "start")]
    exits = [_exit(node, edge) for node in nodes for edge in node.outgoing]
    edges = pandas.DataFrame(exits, columns=COLUMNS[:4])
    edges = edges.merge(report("graph_edges", exits=exits), how="left", on="edge")
    steps = pandas.DataFrame({"step": [node.id for node in nodes]}).merge(visits, how="left", on="step")
    steps = steps.fillna(0).astype(dict.fromkeys(steps.columns[1:], int))
    # A region has no edge to its inside, which would leave that floating beside the rest.
    entries = [(g.region, start, None, "inside") for g in graphs[1:] for start in g.ids_of("start")]
    inside = pandas.DataFrame(entries, columns=COLUMNS[:4])
    inside["taken"] = inside["target"].map(steps.set_index("step")["visits"])
    edges = pandas.concat([edges, inside], ignore_index=True) if entries else edges
    return steps, edges.fillna({"taken": 0}).astype({"taken": int})


def _exit(node: Node, edge: Edge) -> JsonObject:
    """The step that comes before an edge, and how that step must end for the edge to be taken."""
    step, statuses, kind, mode = node.id, ["completed"], "next", node.mode
    if edge.is_error:
        statuses, kind, mode = ["failed"] if node.timeout_edges else ["failed", "timed-out"], "error", "one"
    elif edge.is_timeout and node.interrupting:
        statuses, kind, mode = ["timed-out"], "timeout", "all"
    elif edge.is_timeout:
        step, kind, mode = f"{node.id}:timeout", "timeout", "all"
    elif len(node.ordinary) == 1 and edge.condition is None:
        mode = "all"
    ends = {"source": edge.source, "target": edge.target, "edge": edge.id, "kind": kind}
    return ends | {"step": step, "statuses": statuses, "mode": mode}


def _draw(nodes: Any, edges: Any) -> Any:
    from axiom_nb.history.plots.drawing import drawing

    edges = edges[edges["source"].isin(nodes["step"]) & edges["target"].isin(nodes["step"])]
    return drawing(nodes.to_dict("records"), edges.nlargest(_EDGES, "taken").sort_index().to_dict("records"))
