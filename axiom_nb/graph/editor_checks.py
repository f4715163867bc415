"""Checks that the editor adds to those of Flow's format. Some need to know the home's actions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from axiom_nb.expressions import compile_expression
from axiom_nb.graph.document import Edge, Graph, Node, blank
from axiom_nb.graph.problems import Report, listed
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.data.spelling import nearest
from axiom_nb.model.errors import ExpressionError

# The declared inputs of each action, by the action's name.
KnownActions = Mapping[str, Sequence[Field]]


def check_for_editor(graph: Graph, actions: KnownActions, report: Report) -> None:
    for node in graph.nodes:
        _check_action_call(node, actions, report.node(node.id))
    for edge in graph.edges:
        _check_condition_names(edge, report.edge(edge.id))


def _check_condition_names(edge: Edge, report: Report) -> None:
    if edge.condition and not (edge.is_default or edge.is_timeout or edge.is_error):
        # Bad syntax has been reported already.
        with suppress(ExpressionError):
            report.variables(
                "condition", compile_expression(edge.condition, report.limits).names, ["context"]
            )


def _check_action_call(node: Node, actions: KnownActions, report: Report) -> None:
    """These are warnings, because the action may be defined or changed before a run needs it."""
    if node.type != "action" or blank(node.config.get("actionType")):
        return
    if (name := node.config["actionType"]) not in actions:
        message = f"There is no action {name!r}, so a run would be blocked here."
        report.warn("UNKNOWN_ACTION", message + _suggestion(name, list(actions)))
        return

    given, declared = node.config.get("inputs") or {}, [field["name"] for field in actions[name]]
    reached = matched_names(given, declared)
    filled = {parameter for key, parameter in reached.items() if not blank(given[key])}
    needed = [f["name"] for f in actions[name] if f.get("required") and f.get("defaultValue") is None]
    if absent := [parameter for parameter in needed if parameter not in filled]:
        message = f"The action {name!r} needs a value for {listed(absent)}, so a run would fail here."
        report.warn("MISSING_REQUIRED_INPUT", message)

    unused = [parameter for parameter in declared if parameter not in reached.values()]
    for key in given:
        if key not in reached and (suggestion := _suggestion(key, unused)):
            report.warn("MISSPELT_INPUT", f"The action {name!r} has no input {key!r}.{suggestion}")


def _suggestion(name: str, known: list[str]) -> str:
    return f" Did you mean {near!r}?" if (near := nearest(name, known)) else ""
