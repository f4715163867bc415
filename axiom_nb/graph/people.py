"""Validation of what a node asks of people: a task's settings, and an action's gate."""

from axiom_nb.expressions.mappings import check_mapping
from axiom_nb.graph.problems import Report
from axiom_nb.model.asking import gate_settings, node_settings
from axiom_nb.model.errors import ExpressionError, InvalidInput, LimitExceeded
from axiom_nb.model.values import JsonObject


def check_task_settings(config: JsonObject, report: Report) -> None:
    spec = node_settings(config, report.error)
    if "escalate_to" in spec and spec.get("delivery") == "cloudevents":
        report.warn("ESCALATION_OF_DELEGATED_TASK", "The work service escalates by its own rules instead.")
    try:
        if "mapping" in spec:
            check_mapping(spec["mapping"], report.limits)
    except LimitExceeded as error:
        raise report.placed(error) from None
    except ExpressionError as error:
        report.error("INVALID_OUTPUT_MAPPING", str(error))


def check_gate(kind: str, config: JsonObject, report: Report) -> None:
    try:
        if gate_settings(config.get("gate")) and kind != "action":
            report.error(
                "INVALID_GATE", "Only an action has a gate. To hold this node, put a task before it."
            )
    except InvalidInput as error:
        report.error("INVALID_GATE", f"gate: {error}")
