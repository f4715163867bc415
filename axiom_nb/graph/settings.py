"""Validation of each node's own config."""

from collections import Counter
from collections.abc import Callable

from axiom_nb.expressions import compile_template
from axiom_nb.graph.document import Node, blank
from axiom_nb.graph.people import check_gate, check_task_settings
from axiom_nb.graph.problems import Report, shown
from axiom_nb.graph.retries import check_retry
from axiom_nb.model.errors import InvalidInput, LimitExceeded
from axiom_nb.model.times import duration_us, positive_duration_us
from axiom_nb.model.values import JsonObject

_WITH_EVENT = ("context", "event")
_VALUE_TYPES = {"string": (str,), "number": (int, float), "boolean": (bool,), "object": (dict, list)}


def check_settings(node: Node, report: Report, in_region: bool) -> None:
    config = node.config
    if node.name is None:
        report.warn("MISSING_NODE_NAME", "The node has no name, so its id is shown instead.")
    if config.get("retry") is not None and node.type != "action":
        report.warn("RETRY_ON_NON_ACTION_NODE", "Only actions are retried, so this policy is ignored.")
    check_gate(node.type, config, report)
    if node.type == "start" and not in_region:
        _expect(config, "inputs", "MISSING_START_INPUTS", report)
    if check := _CHECKS.get(node.type):
        check(config, report)


def _start(config: JsonObject, report: Report) -> None:
    fields = config.get("inputs") or ()
    named = [field for field in fields if not blank(field.get("name"))]
    if len(named) < len(fields):
        report.warn("INVALID_INPUT_DEFINITION", "An input has no name, so it is ignored.")
    _unique([field["name"] for field in named], "DUPLICATE_INPUT_NAME", "inputs are named", report)
    for field in named:
        _field(field, report)


def _end(config: JsonObject, report: Report) -> None:
    if not isinstance(terminate := config.get("terminate"), bool | None):
        report.error("INVALID_TERMINATE", f"terminate must be true or false, not {shown(terminate)}.")


def _action(config: JsonObject, report: Report) -> None:
    if blank(name := config.get("actionType")):
        code = "MISSING_ACTION_TYPE" if name is None else "INVALID_ACTION_TYPE_VALUE"
        report.error(code, "Set actionType to the name of the action to run.")
    _expect(config, "inputs", "MISSING_ACTION_INPUTS", report)
    _expect(config, "outputs", "MISSING_ACTION_OUTPUTS", report)
    _input_map(config, "inputs", "EMPTY_ACTION_INPUT_EXPRESSION", report)
    _outputs(config, report)
    _positive(config, "timeout", "INVALID_ACTION_TIMEOUT", report)
    if config.get("retry") is not None:
        check_retry(config["retry"], report)


def _task(config: JsonObject, report: Report) -> None:
    if "description" not in config:
        report.warn("MISSING_TASK_DESCRIPTION", "The task has no description to tell people what to do.")
    _expect(config, "outputs", "MISSING_TASK_OUTPUTS", report)
    report.expression("INVALID_TASK_TITLE_EXPRESSION", "title", config.get("title") or "", severity="warning")
    try:
        for error in compile_template(config.get("body") or "", report.limits).errors:
            report.warn("INVALID_TASK_BODY_EXPRESSION", f"body: {error}")
    except LimitExceeded as error:
        raise report.placed(error) from None
    _input_map(config, "inputs", "EMPTY_TASK_INPUT_EXPRESSION", report)
    _outputs(config, report)
    check_task_settings(config, report)


def _wait(config: JsonObject, report: Report) -> None:
    if config.get("duration") is None:
        report.warn("MISSING_WAIT_DURATION", "The wait has no duration, so it ends at once.")
        return
    try:
        duration_us(config["duration"])
    except InvalidInput as error:
        report.error("INVALID_WAIT_DURATION", str(error))


def _receive(config: JsonObject, report: Report) -> None:
    if blank(event_type := config.get("eventType")):
        code = "MISSING_EVENT_TYPE" if event_type is None else "INVALID_EVENT_TYPE_VALUE"
        report.warn(code, "Set eventType to the type of event to wait for. Without it the step fails.")
    if (scope := config.get("scope")) not in (None, "hybrid", "subject", "any"):
        report.error("INVALID_SCOPE", f"scope must be 'hybrid', 'subject' or 'any', not {shown(scope)}.")
    if config.get("lookback") not in ("run-start", "none"):
        _positive(config, "lookback", "INVALID_LOOKBACK", report, " It may also be 'run-start' or 'none'.")
    _positive(config, "timeout", "INVALID_RECEIVE_EVENT_TIMEOUT", report)
    if (keys := config.get("correlationKey")) is not None:
        for half, variable in (("subscriptionKey", "context"), ("eventKey", "event")):
            if blank(keys.get(half)):
                report.error(
                    "MISSING_CORRELATION_KEY_EXPRESSION", f"Set {half} to an expression over {variable}."
                )
            else:
                report.expression("INVALID_CORRELATION_KEY_EXPRESSION", half, keys[half], [variable])
    for index, match in enumerate(config.get("match") or ()):
        report.expression("INVALID_MATCH_EXPRESSION", f"match[{index}]", match, _WITH_EVENT)
    mappings = config.get("outputs") or ()
    for index, mapping in enumerate(mappings):
        what = f"outputs[{index}]"
        if blank(mapping.get("contextKey")):
            report.warn("MISSING_OUTPUT_CONTEXT_KEY", f"{what} has no contextKey, so it is ignored.")
        if blank(mapping.get("expression")):
            report.warn("MISSING_OUTPUT_EXPRESSION", f"{what} has no expression, so it is ignored.")
        else:
            report.expression("INVALID_OUTPUT_EXPRESSION", what, mapping["expression"], _WITH_EVENT)
    written = [mapping["contextKey"] for mapping in mappings if not blank(mapping.get("contextKey"))]
    _unique(written, "DUPLICATE_OUTPUT_NAME", "outputs write", report)


def _publish(config: JsonObject, report: Report) -> None:
    if blank(config.get("eventType")):
        report.error("INVALID_PUBLISH", "Set eventType to the type of event to publish.")
    _input_map(config, "payload", None, report)
    report.expression("INVALID_INPUT_EXPRESSION", "ref", config.get("ref") or "")


def _split(config: JsonObject, report: Report) -> None:
    if (mode := config.get("mode")) not in ("one", "some", "all"):
        report.error("INVALID_SPLIT_MODE", f"mode must be 'one', 'some' or 'all', not {shown(mode)}.")


def _region(config: JsonObject, report: Report) -> None:
    for key in ("forEach", "as"):
        if config.get(key) is not None and blank(config[key]):
            report.error("INVALID_REGION", f"{key} is blank. Fill it in or leave it out.")
    for key in ("maxItems", "concurrency"):
        if config.get(key) is not None and config[key] < 1:
            report.error("INVALID_REGION", f"{key} must be 1 or more, not {config[key]}.")
    for key in ("forEach", "when"):
        report.expression("INVALID_REGION_EXPRESSION", key, config.get(key) or "")
    if (collect := config.get("collect")) is not None:
        if blank(collect.get("contextKey")) or blank(collect.get("expression")):
            report.error("INVALID_REGION", "collect needs both a contextKey and an expression.")
        report.expression("INVALID_REGION_EXPRESSION", "collect", collect.get("expression") or "")
    _positive(config, "timeout", "INVALID_REGION_TIMEOUT", report)


def _expect(config: JsonObject, key: str, code: str, report: Report) -> None:
    if config.get(key) is None:
        report.warn(code, f"The node declares no {key}. If it has none, leave {key} empty rather than out.")


def _positive(config: JsonObject, key: str, code: str, report: Report, advice: str = "") -> None:
    try:
        if config.get(key) is not None:
            positive_duration_us("It", config[key])
    except (InvalidInput, OverflowError) as error:
        report.error(code, f"{key}: {error}{advice}")


def _unique(names: list[str], code: str, clash: str, report: Report) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            report.warn(code, f"{count} {clash} {name!r}.")


def _input_map(config: JsonObject, key: str, empty_code: str | None, report: Report) -> None:
    for name, value in (config.get(key) or {}).items():
        if empty_code and blank(value):
            report.warn(empty_code, f"{key}.{name} is blank, so its value is null.")
        elif isinstance(value, str):
            report.expression("INVALID_INPUT_EXPRESSION", f"{key}.{name}", value)


def _outputs(config: JsonObject, report: Report) -> None:
    fields = config.get("outputs") or ()
    written = [field["name"] if blank(field.get("contextKey")) else field["contextKey"] for field in fields]
    _unique(written, "DUPLICATE_OUTPUT_NAME", "outputs write", report)
    for field in fields:
        _field(field, report)


def _field(field: JsonObject, report: Report) -> None:
    name, kind, default = field["name"], field.get("type") or "string", field.get("defaultValue")
    if not blank(field.get("widget")) and kind != "string":
        report.warn("WIDGET_TYPE_MISMATCH", f"{name!r} has the type {kind}; only strings take a widget.")
    if field.get("widget") == "select" and not field.get("options"):
        report.warn("SELECT_MISSING_OPTIONS", f"{name!r} is a select with no options.")
    if any(blank(option.get("value")) for option in field.get("options") or ()):
        report.warn("MALFORMED_OUTPUT_OPTION", f"An option of {name!r} has no value.")
    if default is not None and kind in _VALUE_TYPES and type(default) not in _VALUE_TYPES[kind]:
        report.warn(
            "DEFAULT_VALUE_TYPE_MISMATCH", f"The default of {name!r}, {shown(default)}, is no {kind}."
        )


_CHECKS: dict[str, Callable[[JsonObject, Report], None]] = {
    "start": _start,
    "end": _end,
    "action": _action,
    "human-task": _task,
    "wait": _wait,
    "receive-event": _receive,
    "publish": _publish,
    "split": _split,
    "region": _region,
}
