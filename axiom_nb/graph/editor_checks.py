"""Checks that the editor adds to those of Flow's format. Some need the home's definitions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from axiom_nb.expressions import compile_expression
from axiom_nb.graph.document import Edge, Graph, Node, blank, graph_inputs
from axiom_nb.graph.problems import Report, listed
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.data.spelling import nearest
from axiom_nb.model.errors import ExpressionError
from axiom_nb.model.values import JsonObject

# For each type of node that calls a definition, the setting that names it.
CALLED_BY = {"action": "actionType", "workflow": "workflow"}


class Callee(NamedTuple):
    inputs: Sequence[Field]
    # A graph takes each input by its exact name. Elsewhere "CVE ID" reaches `cve_id`.
    has_exact_names: bool = False


# What a node can call, by its kind ("action" or "workflow") and its name.
Callees = Mapping[tuple[str, str], Callee]


def check_for_editor(workflow: JsonObject, graph: Graph, callees: Callees, report: Report) -> None:
    own_names = (workflow.get("id"), workflow.get("name"))
    for node in graph.nodes:
        if node.type not in CALLED_BY or blank(node.config.get(CALLED_BY[node.type])):
            continue
        if node.type == "workflow" and node.config["workflow"] in own_names:
            _check_own_call(graph, report.node(node.id))
            known: Callees = {("workflow", node.config["workflow"]): Callee(graph_inputs(workflow), True)}
        else:
            known = callees
        _check_call(node, known, report.node(node.id))
    for edge in graph.edges:
        _check_condition_names(edge, report.edge(edge.id))


def _check_condition_names(edge: Edge, report: Report) -> None:
    if edge.condition and not (edge.is_default or edge.is_timeout or edge.is_error):
        # Bad syntax has been reported already.
        with suppress(ExpressionError):
            report.variables(
                "condition", compile_expression(edge.condition, report.limits).names, ["context"]
            )


def _check_own_call(graph: Graph, report: Report) -> None:
    if graph.region is None and all(len(each.outgoing) <= 1 for each in graph.nodes):
        report.warn("ENDLESS_CALLS", "The workflow always runs itself again, so every run would fail here.")


def _check_call(node: Node, callees: Callees, report: Report) -> None:
    """These are warnings, because what is called may be defined or changed before a run needs it."""
    kind, name = node.type, node.config[CALLED_BY[node.type]]
    if (callee := callees.get((kind, name))) is None:
        suggestion = _suggestion(name, [other for its_kind, other in callees if its_kind == kind])
        message = f"There is no {kind} {name!r}, so a run would be blocked here.{suggestion}"
        report.warn("UNKNOWN_ACTION" if kind == "action" else "UNKNOWN_WORKFLOW", message)
        return

    given, declared = node.config.get("inputs") or {}, [field["name"] for field in callee.inputs]
    reached = matched_names([key for key in given if key in declared or not callee.has_exact_names], declared)
    filled = {parameter for key, parameter in reached.items() if not blank(given[key])}
    needed = [f["name"] for f in callee.inputs if f.get("required") and f.get("defaultValue") is None]
    if absent := [parameter for parameter in needed if parameter not in filled]:
        message = f"The {kind} {name!r} needs a value for {listed(absent)}, so a run would fail here."
        report.warn("MISSING_REQUIRED_INPUT", message)

    unused = [parameter for parameter in declared if parameter not in reached.values()]
    for key in given:
        if key not in reached and (suggestion := _suggestion(key, unused)):
            report.warn("MISSPELT_INPUT", f"The {kind} {name!r} has no input {key!r}.{suggestion}")


def _suggestion(name: str, known: list[str]) -> str:
    return f" Did you mean {near!r}?" if (near := nearest(name, known)) else ""
