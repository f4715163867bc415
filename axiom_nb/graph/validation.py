"""Validating a whole document."""

from collections import Counter

from axiom_nb.graph.document import blank, read_graphs
from axiom_nb.graph.editor_checks import Callees, check_for_editor
from axiom_nb.graph.problems import Problem, Report, shown
from axiom_nb.graph.retries import check_retry
from axiom_nb.graph.settings import check_settings
from axiom_nb.graph.shapes import check_shapes
from axiom_nb.graph.structure import check_structure
from axiom_nb.graph.topology import find_joins
from axiom_nb.model.errors import InvalidInput, InvalidWorkflow
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.options.flow_control import run_settings
from axiom_nb.model.values import Json, JsonObject, nested_deeper_than


def unwrap(document: Json) -> JsonObject:
    """Returns the workflow, taken out of any `{name, description, content}` wrapper."""
    if isinstance(document, dict) and "content" in document and "nodes" not in document:
        document = document["content"]
    if not isinstance(document, dict):
        message = f"A workflow is a JSON object with id, name, nodes and edges, not {shown(document)}."
        raise InvalidWorkflow(message, [Problem("INVALID_WORKFLOW", "error", message)])
    return document


def validate(
    document: Json, limits: Limits = DEFAULT_LIMITS, callees: Callees | None = None
) -> list[Problem]:
    """Lists the problems of any JSON value as a workflow, errors first. Raises only `LimitExceeded`.

    With `callees`, it also makes the editor's checks, such as that each action node can call its action.
    """
    try:
        workflow = unwrap(document)
    except InvalidWorkflow as error:
        return error.problems
    _require_within(workflow, limits)
    report = Report([], limits)
    check_shapes(workflow, report)
    if not report.problems:
        _check_meaning(workflow, callees, report)
    return sorted(report.problems, key=lambda problem: problem.severity)


def require_valid(document: Json, limits: Limits = DEFAULT_LIMITS) -> list[Problem]:
    """Returns the warnings. Raises `InvalidWorkflow` if there is any error."""
    problems = validate(document, limits)
    if errors := [f"\n  {problem}" for problem in problems if problem.severity == "error"]:
        name = unwrap(document).get("name")
        subject = f"The workflow {name!r}" if isinstance(name, str) and name else "The workflow"
        raise InvalidWorkflow(f"{subject} was refused:{''.join(errors)}", problems)
    return problems


def _require_within(workflow: JsonObject, limits: Limits) -> None:
    count, graphs = 0, [workflow]
    for graph in graphs:
        if isinstance(graph, dict) and isinstance(nodes := graph.get("nodes"), list):
            if (count := count + len(nodes)) > limits.graph_nodes:
                raise limits.exceeded("graph_nodes", f"The workflow has {count:,} nodes or more")
            graphs.extend(
                n.get("config", {}) for n in nodes if isinstance(n, dict) and n.get("type") == "region"
            )
    if nested_deeper_than(workflow, limits.json_depth):
        raise limits.exceeded("json_depth", "The workflow is nested too deeply")


def _check_meaning(workflow: JsonObject, callees: Callees | None, report: Report) -> None:
    for key in ("id", "name"):
        if blank(workflow.get(key)):
            report.error(f"MISSING_WORKFLOW_{key.upper()}", f"The workflow has no {key}. Give it one.")
    if (retry := (workflow.get("defaults") or {}).get("retry")) is not None:
        check_retry(retry, report)
    try:
        run_settings(workflow)
    except (InvalidInput, OverflowError) as error:
        report.error("INVALID_WORKFLOW", str(error))
    graphs = read_graphs(workflow)
    for node_id, count in Counter(node.id for graph in graphs for node in graph.nodes).items():
        if count > 1:
            report.node(node_id).error("DUPLICATE_NODE_ID", f"{count} nodes have this id. Give each its own.")
    for edge_id, count in Counter(edge.id for graph in graphs for edge in graph.edges).items():
        if count > 1:
            report.edge(edge_id).error("DUPLICATE_EDGE_ID", f"{count} edges have this id. Give each its own.")
    for graph in graphs:
        for node in graph.nodes:
            check_settings(node, report.node(node.id), in_region=graph.region is not None)
        if callees is not None:
            check_for_editor(workflow, graph, callees, report)
        check_structure(graph, report)
        find_joins(graph, report)
