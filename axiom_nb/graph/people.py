"""What a node asks of people: a task's settings and an action's gate, validated and filled in for a visit."""

from collections.abc import Iterator

from axiom_nb.expressions import compile_expression
from axiom_nb.expressions.mappings import check_mapping
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.errors import ExpressionError, InvalidInput, LimitExceeded
from axiom_nb.model.limits import Limits
from axiom_nb.model.people.asking import PEOPLE, check_together, gate_settings, is_computed, node_settings
from axiom_nb.model.values import JsonObject


def check_task_settings(config: JsonObject, report: Report) -> None:
    _check_people(spec := node_settings(config, report.error), report)
    try:
        if "mapping" in spec:
            check_mapping(spec["mapping"], report.limits)
    except LimitExceeded as error:
        raise report.placed(error) from None
    except ExpressionError as error:
        report.error("INVALID_OUTPUT_MAPPING", str(error))


def check_gate(kind: str, config: JsonObject, report: Report) -> None:
    try:
        gate = gate_settings(config.get("gate"))
    except InvalidInput as error:
        return report.error("INVALID_GATE", f"gate: {error}")
    if gate and kind != "action":
        report.error("INVALID_GATE", "Only an action has a gate. To hold this node, put a task before it.")
    return _check_people(gate or {}, report)


def with_people(spec: JsonObject, variables: JsonObject, limits: Limits) -> JsonObject:
    """The spec with each `${…}` among its names replaced by the name or names that it gives."""
    if not any(map(is_computed, _names_in(spec))):
        return spec

    def filled(people: JsonObject) -> JsonObject:
        return people | {
            key: list(dict.fromkeys(n for name in people[key] for n in _computed(name, variables, limits)))
            for key in PEOPLE
            if key in people
        }

    spec = filled(spec) | ({"escalate_to": filled(spec["escalate_to"])} if "escalate_to" in spec else {})
    check_together(spec)
    return spec


def _computed(name: str, variables: JsonObject, limits: Limits) -> list[str]:
    if not is_computed(name):
        return [name]
    value = compile_expression(name[2:-1], limits)(variables)
    names = value if isinstance(value, list) else [value]
    # Going on with no name would open the task to people whom its author meant to keep out.
    if not names or not all(isinstance(each, str) and each.strip() for each in names):
        raise InvalidInput(f"{name} must give a name or a list of names, and it gave {shown(value)}.")
    return [each.strip() for each in names]


def _names_in(spec: JsonObject) -> Iterator[str]:
    return (
        name for part in (spec, spec.get("escalate_to", {})) for key in PEOPLE for name in part.get(key, ())
    )


def _check_people(spec: JsonObject, report: Report) -> None:
    if "escalate_to" in spec and spec.get("delivery") == "cloudevents":
        report.warn("ESCALATION_OF_DELEGATED_TASK", "The work service escalates by its own rules instead.")
    for name in _names_in(spec):
        if is_computed(name):
            report.expression("INVALID_TASK_CANDIDATES", name, name[2:-1])
        elif "${" in name:
            message = f"{shown(name)} must be a name, or one ${{expression}} as a whole element of a list."
            report.error("INVALID_TASK_CANDIDATES", message)
