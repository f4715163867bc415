"""Settings and checks that several types of node share."""

from collections import Counter

from axiom_nb.graph.document import blank
from axiom_nb.graph.node_types.description import Setting, advanced, checked_as, choices
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import positive_duration_us
from axiom_nb.model.values import JsonObject

DURATION_HINT = "Such as 30 minutes or 7 days"
TIMEOUT = Setting("timeout", "Timeout", "duration", DURATION_HINT)
RETRY = Setting(
    "retry",
    "Retry",
    "group",
    parts=(
        Setting("maxAttempts", "Attempts", "number", "Counting the first"),
        Setting("delay", "Delay", "duration", "None"),
        Setting(
            "backoff",
            "Backoff",
            "select",
            "fixed",
            choices(fixed="The same delay each time", exponential="A longer delay each time"),
        ),
        Setting("multiplier", "Multiplier", "number", "2"),
        Setting("maxDelay", "Longest delay", "duration", "No limit"),
        Setting("jitter", "Vary each delay at random", "flag"),
        Setting("on", "Only these errors", "names", "Any; or names, with commas"),
        Setting("never", "Never these errors", "names", "Names, with commas"),
    ),
)

_FIELD_TYPES = choices(string="Text", number="Number", boolean="Yes or no", array="List", object="Object")
_PYTHON_TYPES = {
    "string": (str,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict, list),
}
_WIDGETS = choices(text="One line", textarea="Several lines", select="A choice of its options")
_BAD_OPTION = "MALFORMED_OUTPUT_OPTION"


def fields(key: str, label: str, noun: str) -> Setting:
    """A list of named and typed values: a start's `inputs`, or the `outputs` of an action or a task."""
    are_inputs = key == "inputs"
    code = "INVALID_INPUT_DEFINITION" if are_inputs else "INVALID_OUTPUT_DEFINITION"
    option = checked_as(_BAD_OPTION, Setting("value", "Value"), Setting("label", "Label"))
    parts = (
        # An input without a name only draws a warning.
        Setting("name", "Name", is_required=not are_inputs, code=code),
        Setting("type", "Type", "select", "string", _FIELD_TYPES, code=code),
        Setting("required", "Required", "flag", code=code),
        *advanced(
            Setting("label", "Label", code=code),
            Setting("description", "Description", code=code),
            Setting("contextKey", "Context key", hint="Its name", code=code),
            Setting("defaultValue", "Default", "json", 'JSON, such as "low" or 3'),
            Setting("widget", "Shown as", "select", "text", _WIDGETS, code=code),
            Setting("options", "Options", "list", parts=option, noun="option", code=_BAD_OPTION),
        ),
    )
    return Setting(
        key, label, "list", parts=parts, noun=noun, code=f"INVALID_{key.upper()}_TYPE", element_code=code
    )


def warn_if_absent(config: JsonObject, key: str, code: str, report: Report) -> None:
    if config.get(key) is None:
        report.warn(code, f"The node declares no {key}. If it has none, leave {key} empty rather than out.")


def warn_of_repeats(names: list[str], code: str, clash: str, report: Report) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            report.warn(code, f"{count} {clash} {name!r}.")


def check_positive_duration(
    config: JsonObject, key: str, code: str, report: Report, advice: str = ""
) -> None:
    try:
        if config.get(key) is not None:
            positive_duration_us("It", config[key])
    except (InvalidInput, OverflowError) as error:
        report.error(code, f"{key}: {error}{advice}")


def check_input_map(config: JsonObject, key: str, blank_code: str | None, report: Report) -> None:
    for name, value in (config.get(key) or {}).items():
        if blank_code and blank(value):
            report.warn(blank_code, f"{key}.{name} is blank, so its value is null.")
        elif isinstance(value, str):
            report.expression("INVALID_INPUT_EXPRESSION", f"{key}.{name}", value)


def check_outputs(config: JsonObject, report: Report) -> None:
    outputs = config.get("outputs") or ()
    written = [field["name"] if blank(field.get("contextKey")) else field["contextKey"] for field in outputs]
    warn_of_repeats(written, "DUPLICATE_OUTPUT_NAME", "outputs write", report)
    for field in outputs:
        check_field(field, report)


def check_field(field: JsonObject, report: Report) -> None:
    name, kind, default = field["name"], field.get("type") or "string", field.get("defaultValue")
    if not blank(field.get("widget")) and kind != "string":
        report.warn("WIDGET_TYPE_MISMATCH", f"{name!r} has the type {kind}; only strings take a widget.")
    if field.get("widget") == "select" and not field.get("options"):
        report.warn("SELECT_MISSING_OPTIONS", f"{name!r} is a select with no options.")
    if any(blank(option.get("value")) for option in field.get("options") or ()):
        report.warn(_BAD_OPTION, f"An option of {name!r} has no value.")
    if default is not None and kind in _PYTHON_TYPES and type(default) not in _PYTHON_TYPES[kind]:
        message = f"The default of {name!r}, {shown(default)}, is not of the type {kind}."
        report.warn("DEFAULT_VALUE_TYPE_MISMATCH", message)
