"""The first pass of validation: JSON types. Every later pass relies on them."""

from collections.abc import Callable, Iterator, Mapping
from sys import float_info
from typing import NamedTuple

from axiom_nb.graph.document import blank, qualified, whole
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.values import Json, JsonObject


class _Shape(NamedTuple):
    name: str
    fits: Callable[[Json], bool]
    # For an object, or for each object of a list: the rules of its keys.
    keys: "_Rules | None" = None


# A key's error code and shape. Null fits every shape.
_Rules = Mapping[str, tuple[str, _Shape]]


def _object(keys: _Rules | None = None) -> _Shape:
    return _Shape("an object", lambda value: isinstance(value, dict), keys)


def _list_of(name: str, item_type: type, keys: _Rules | None = None) -> _Shape:
    def fits(value: Json) -> bool:
        return isinstance(value, list) and all(isinstance(item, item_type) for item in value)

    return _Shape(f"a list of {name}", fits, keys)


def _under(code: str, **shapes: _Shape) -> _Rules:
    return {key: (code, shape) for key, shape in shapes.items()}


def _is_point(value: Json) -> bool:
    return isinstance(value, dict) and all(
        type(value.get(axis)) in (int, float) and abs(value[axis]) <= float_info.max for axis in "xy"
    )


_TEXT = _Shape("text", lambda value: isinstance(value, str))
_FLAG = _Shape("true or false", lambda value: isinstance(value, bool))
_WHOLE = _Shape("a whole number", whole)
_LIST = _list_of("objects", object)
_TEXTS = _list_of("text", str)
_NAMES = _Shape("a list of names, or names joined by commas", lambda v: _TEXT.fits(v) or _TEXTS.fits(v))
_VERSION = _Shape("a whole number or text", lambda value: whole(value) or _TEXT.fits(value))
_POINT = _Shape("an object with finite numbers x and y", _is_point)
_OPTIONS = _list_of("objects", dict, _under("MALFORMED_OUTPUT_OPTION", label=_TEXT, value=_TEXT))

_WORKFLOW = _under(
    "INVALID_WORKFLOW", id=_TEXT, name=_TEXT, description=_TEXT, version=_VERSION, defaults=_object()
)
_NODE = {
    **_under("INVALID_NODE", name=_TEXT, config=_object()),
    "position": ("INVALID_NODE_POSITION", _POINT),
}
_EDGE = {
    **_under("INVALID_EDGE", condition=_TEXT, label=_TEXT, errorCode=_TEXT, priority=_WHOLE),
    **_under("INVALID_EDGE", isDefault=_FLAG, isTimeout=_FLAG, isError=_FLAG),
}
_MAPPING = {
    "contextKey": ("MISSING_OUTPUT_CONTEXT_KEY", _TEXT),
    "expression": ("MISSING_OUTPUT_EXPRESSION", _TEXT),
}
_KEYS = _object(_under("INVALID_CORRELATION_KEY", subscriptionKey=_TEXT, eventKey=_TEXT))
_INPUTS_AND_OUTPUTS = {
    "inputs": ("INVALID_INPUTS_TYPE", _object()),
    "outputs": ("INVALID_OUTPUTS_TYPE", _LIST),
}
_CONFIGS: Mapping[str, _Rules] = {
    "start": {"inputs": ("INVALID_INPUTS_TYPE", _LIST)},
    "end": {},
    "action": {"actionType": ("INVALID_ACTION_TYPE_VALUE", _TEXT), **_INPUTS_AND_OUTPUTS},
    "human-task": {
        "title": ("INVALID_TASK_TITLE", _TEXT),
        "description": ("INVALID_TASK_DESCRIPTION", _TEXT),
        "body": ("INVALID_TASK_BODY", _TEXT),
        **_under(
            "INVALID_TASK_CANDIDATES", candidateGroups=_NAMES, candidateUsers=_NAMES, excludedUsers=_NAMES
        ),
        **_INPUTS_AND_OUTPUTS,
    },
    "wait": {"duration": ("INVALID_WAIT_DURATION", _TEXT)},
    "receive-event": {
        "eventType": ("INVALID_EVENT_TYPE_VALUE", _TEXT),
        "correlationKey": ("INVALID_CORRELATION_KEY", _KEYS),
        "match": ("INVALID_MATCH_TYPE", _TEXTS),
        "outputs": ("INVALID_OUTPUTS_TYPE", _LIST),
        "lookback": ("INVALID_LOOKBACK", _TEXT),
        "timeout": ("INVALID_RECEIVE_EVENT_TIMEOUT", _TEXT),
    },
    "publish": _under("INVALID_PUBLISH", eventType=_TEXT, payload=_object(), ref=_TEXT),
    "split": {},
    "join": {},
    "region": {
        **_under("INVALID_REGION", forEach=_TEXT, when=_TEXT, interrupting=_FLAG, **{"as": _TEXT}),
        **_under("INVALID_REGION", maxItems=_WHOLE, concurrency=_WHOLE),
        "collect": ("INVALID_REGION", _object(_under("INVALID_REGION", contextKey=_TEXT, expression=_TEXT))),
    },
}


def shaped_settings(node_type: str) -> list[str]:
    return list(_CONFIGS[node_type])


def check_shapes(workflow: JsonObject, report: Report) -> None:
    _check(workflow, _WORKFLOW, report)
    _check_graph(workflow, report)


def _check(source: JsonObject, rules: _Rules, report: Report, path: str = "") -> None:
    for key, (code, shape) in rules.items():
        if (value := source.get(key)) is None:
            continue
        if not shape.fits(value):
            report.error(code, f"{path}{key} must be {shape.name}, not {shown(value)}.")
        elif shape.keys and isinstance(value, dict):
            _check(value, shape.keys, report, f"{path}{key}.")
        elif shape.keys:
            for index, item in enumerate(value):
                _check(item, shape.keys, report, f"{path}{key}[{index}].")


def _objects(source: JsonObject, key: str, code: str, report: Report) -> Iterator[tuple[str, JsonObject]]:
    """Each object of a list, with its path. Anything else in the list is reported."""
    for index, item in enumerate(items if isinstance(items := source.get(key), list) else ()):
        if isinstance(item, dict):
            yield f"{key}[{index}]", item
        else:
            report.error(code, f"{key}[{index}] must be an object, not {shown(item)}.")


def _has_text(source: JsonObject, key: str, code: str, report: Report, path: str) -> bool:
    if not (has := isinstance(value := source.get(key), str) and not blank(value)):
        report.error(code, f"{path} needs {key!r} as text that is not blank, not {shown(value)}.")
    return has


def _check_graph(graph: JsonObject, report: Report) -> None:
    region = report.node_id
    code = "INVALID_WORKFLOW" if region is None else "INVALID_REGION"
    _check(graph, _under(code, nodes=_LIST, edges=_LIST), report)
    for path, node in _objects(graph, "nodes", "INVALID_NODE", report):
        if _has_text(node, "id", "MISSING_NODE_ID", report, path):
            _check_node(node, report.node(qualified(region, node["id"])))
    for path, edge in _objects(graph, "edges", "INVALID_EDGE", report):
        if _has_text(edge, "id", "MISSING_EDGE_ID", report, path):
            here = report.edge(qualified(region, edge["id"]))
            _has_text(edge, "source", "MISSING_EDGE_SOURCE", here, "The edge")
            _has_text(edge, "target", "MISSING_EDGE_TARGET", here, "The edge")
            _check(edge, _EDGE, here)


def _check_node(node: JsonObject, report: Report) -> None:
    _check(node, _NODE, report)
    kind, config = node.get("type"), node.get("config")
    if not isinstance(kind, str) or kind not in _CONFIGS:
        report.error("INVALID_NODE_TYPE", f"The type {shown(kind)} is not one of {', '.join(_CONFIGS)}.")
    elif isinstance(config, dict):
        _check(config, _CONFIGS[kind], report)
        if kind == "start":
            _check_fields(config, "inputs", "INVALID_INPUT_DEFINITION", report)
        elif kind in ("action", "human-task"):
            _check_fields(config, "outputs", "INVALID_OUTPUT_DEFINITION", report)
        elif kind == "receive-event":
            for path, mapping in _objects(config, "outputs", "INVALID_OUTPUT_DEFINITION", report):
                _check(mapping, _MAPPING, report, f"{path}.")
        elif kind == "region":
            _check_graph(config, report)


def _check_fields(config: JsonObject, key: str, code: str, report: Report) -> None:
    rules = {
        **_under(code, type=_TEXT, required=_FLAG, contextKey=_TEXT, label=_TEXT),
        **_under(code, description=_TEXT, widget=_TEXT),
        "options": ("MALFORMED_OUTPUT_OPTION", _OPTIONS),
    }
    for path, field in _objects(config, key, code, report):
        # An input without a name only draws a warning.
        if key == "outputs" or not blank(field.get("name")):
            _has_text(field, "name", code, report, path)
        _check(field, rules, report, f"{path}.")
