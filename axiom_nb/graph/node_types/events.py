"""The nodes that wait for an event and that publish one."""

from axiom_nb.graph import nodes
from axiom_nb.graph.document import blank
from axiom_nb.graph.node_types.common import (
    TIMEOUT,
    check_input_map,
    check_positive_duration,
    warn_of_repeats,
)
from axiom_nb.graph.node_types.description import Choice, NodeType, Setting, advanced, checked_as, choices
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.values import JsonObject

_WITH_EVENT = ("context", "event")


def _check_receive(config: JsonObject, report: Report) -> None:
    if blank(event_type := config.get("eventType")):
        code = "MISSING_EVENT_TYPE" if event_type is None else "INVALID_EVENT_TYPE_VALUE"
        report.warn(code, "Set eventType to the type of event to wait for. Without it the step fails.")
    if (scope := config.get("scope")) not in (None, "hybrid", "subject", "any"):
        report.error("INVALID_SCOPE", f"scope must be 'hybrid', 'subject' or 'any', not {shown(scope)}.")
    if config.get("lookback") not in ("run-start", "none"):
        advice = " It may also be 'run-start' or 'none'."
        check_positive_duration(config, "lookback", "INVALID_LOOKBACK", report, advice)
    check_positive_duration(config, "timeout", "INVALID_RECEIVE_EVENT_TIMEOUT", report)
    if (keys := config.get("correlationKey")) is not None:
        _check_correlation(keys, report)
    for index, match in enumerate(config.get("match") or ()):
        report.expression("INVALID_MATCH_EXPRESSION", f"match[{index}]", match, _WITH_EVENT)
    _check_outputs(config.get("outputs") or [], report)


def _check_correlation(keys: JsonObject, report: Report) -> None:
    for key, variable in (("subscriptionKey", "context"), ("eventKey", "event")):
        if blank(keys.get(key)):
            report.error("MISSING_CORRELATION_KEY_EXPRESSION", f"Set {key} to an expression over {variable}.")
        else:
            report.expression("INVALID_CORRELATION_KEY_EXPRESSION", key, keys[key], [variable])


def _check_outputs(outputs: list[JsonObject], report: Report) -> None:
    for index, output in enumerate(outputs):
        what = f"outputs[{index}]"
        if blank(output.get("contextKey")):
            report.warn("MISSING_OUTPUT_CONTEXT_KEY", f"{what} has no contextKey, so it is ignored.")
        if blank(output.get("expression")):
            report.warn("MISSING_OUTPUT_EXPRESSION", f"{what} has no expression, so it is ignored.")
        else:
            report.expression("INVALID_OUTPUT_EXPRESSION", what, output["expression"], _WITH_EVENT)
    written = [output["contextKey"] for output in outputs if not blank(output.get("contextKey"))]
    warn_of_repeats(written, "DUPLICATE_OUTPUT_NAME", "outputs write", report)


_KEYS = checked_as(
    "INVALID_CORRELATION_KEY",
    Setting("subscriptionKey", "Run's key", "expression", "context.subject.ref"),
    Setting("eventKey", "Event's key", "expression", "event.ref"),
)
_OUTPUT = (
    Setting("contextKey", "Context key", code="MISSING_OUTPUT_CONTEXT_KEY"),
    Setting(
        "expression", "Expression", "expression", "event.payload.amount", code="MISSING_OUTPUT_EXPRESSION"
    ),
)
_LOOKBACKS = (Choice("run-start", "Events since the run began"), Choice("none", "Only new events"))
_SCOPES = choices(
    hybrid="Any, except other known subjects", subject="This subject, or none", any="Any subject"
)
RECEIVE_EVENT = NodeType(
    "receive-event",
    "Event",
    "Waits for an event",
    nodes.Receive,
    (
        Setting(
            "eventType",
            "Event type",
            hint="order.paid",
            suggests="event_types",
            code="INVALID_EVENT_TYPE_VALUE",
        ),
        Setting("correlationKey", "Correlation", "group", parts=_KEYS, code="INVALID_CORRELATION_KEY"),
        Setting(
            "match", "Must be true", "expressions", "event.payload.amount > 5", code="INVALID_MATCH_TYPE"
        ),
        Setting(
            "outputs",
            "Outputs",
            "list",
            parts=_OUTPUT,
            noun="output",
            code="INVALID_OUTPUTS_TYPE",
            element_code="INVALID_OUTPUT_DEFINITION",
        ),
        *checked_as("INVALID_RECEIVE_EVENT_TIMEOUT", TIMEOUT),
        *advanced(
            Setting("lookback", "Look back", "duration", "run-start", _LOOKBACKS, code="INVALID_LOOKBACK"),
            Setting("scope", "Events about", "select", "Default", _SCOPES),
        ),
    ),
    _check_receive,
    caption="eventType",
    timeout_edge="required",
)


def _check_publish(config: JsonObject, report: Report) -> None:
    if blank(config.get("eventType")):
        report.error("INVALID_PUBLISH", "Set eventType to the type of event to publish.")
    check_input_map(config, "payload", None, report)
    report.expression("INVALID_INPUT_EXPRESSION", "ref", config.get("ref") or "")


PUBLISH = NodeType(
    "publish",
    "Emit",
    "Emits an event, which may start or wake other runs",
    nodes.Publish,
    checked_as(
        "INVALID_PUBLISH",
        Setting("eventType", "Event type", hint="order.cleared"),
        Setting("payload", "Payload", "map"),
        Setting("ref", "Ref", "expression", "The subject's"),
    ),
    _check_publish,
    caption="eventType",
)
