"""The first pass of validation, which checks JSON types. Every later pass relies on them."""

from collections.abc import Callable, Iterable, Iterator
from sys import float_info
from typing import NamedTuple

from axiom_nb.graph.document import blank, qualified, whole
from axiom_nb.graph.node_types import EDGE_SETTINGS, NODE_TYPES, WORKFLOW_SETTINGS, Setting
from axiom_nb.graph.node_types.description import Control
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.values import Json, JsonObject


class _Shape(NamedTuple):
    name: str
    fits: Callable[[Json], bool]


def _is_point(value: Json) -> bool:
    return isinstance(value, dict) and all(
        type(value.get(axis)) in (int, float) and abs(value[axis]) <= float_info.max for axis in "xy"
    )


_TEXT = _Shape("text", lambda value: isinstance(value, str))
_TEXTS = _Shape("a list of text", lambda value: isinstance(value, list) and all(map(_TEXT.fits, value)))
_OBJECT = _Shape("an object", lambda value: isinstance(value, dict))
_LIST = _Shape("a list of objects", lambda value: isinstance(value, list))
_POINT = _Shape("an object with finite numbers x and y", _is_point)
# Every other control holds text.
_SHAPES: dict[Control, _Shape] = {
    "number": _Shape("a whole number", whole),
    "flag": _Shape("true or false", lambda value: isinstance(value, bool)),
    "word": _Shape("a whole number or text", lambda value: whole(value) or _TEXT.fits(value)),
    "names": _Shape("a list of names, or names joined by commas", lambda v: _TEXT.fits(v) or _TEXTS.fits(v)),
    "json": _Shape("any value", lambda value: True),
    "expressions": _TEXTS,
    "map": _OBJECT,
    "group": _OBJECT,
    "list": _LIST,
}


def check_shapes(workflow: JsonObject, report: Report) -> None:
    _check_settings(workflow, WORKFLOW_SETTINGS, report)
    _check_graph(workflow, report)


def _check_graph(graph: JsonObject, report: Report) -> None:
    region = report.node_id
    for key in ("nodes", "edges"):
        _check_value(graph, key, _LIST, "INVALID_WORKFLOW" if region is None else "INVALID_REGION", report)
    for path, node in _objects(graph, "nodes", "INVALID_NODE", report):
        if _has_text(node, "id", "MISSING_NODE_ID", report, path):
            _check_node(node, report.node(qualified(region, node["id"])))
    for path, edge in _objects(graph, "edges", "INVALID_EDGE", report):
        if _has_text(edge, "id", "MISSING_EDGE_ID", report, path):
            here = report.edge(qualified(region, edge["id"]))
            _has_text(edge, "source", "MISSING_EDGE_SOURCE", here, "The edge")
            _has_text(edge, "target", "MISSING_EDGE_TARGET", here, "The edge")
            _check_settings(edge, EDGE_SETTINGS, here)


def _check_node(node: JsonObject, report: Report) -> None:
    _check_value(node, "name", _TEXT, "INVALID_NODE", report)
    _check_value(node, "config", _OBJECT, "INVALID_NODE", report)
    _check_value(node, "position", _POINT, "INVALID_NODE_POSITION", report)
    kind, config = node.get("type"), node.get("config")
    if not isinstance(kind, str) or kind not in NODE_TYPES:
        report.error("INVALID_NODE_TYPE", f"The type {shown(kind)} is not one of {', '.join(NODE_TYPES)}.")
    elif isinstance(config, dict):
        _check_settings(config, NODE_TYPES[kind].settings, report)
        if NODE_TYPES[kind].has_graph:
            _check_graph(config, report)


def _check_settings(source: JsonObject, settings: Iterable[Setting], report: Report, path: str = "") -> None:
    for setting in settings:
        if (code := setting.code) is None:
            continue
        key = setting.key
        if setting.is_required:
            _has_text(source, key, code, report, path.removesuffix("."))
        elif not _check_value(source, key, _SHAPES.get(setting.control, _TEXT), code, report, path):
            continue
        elif setting.control == "group":
            _check_settings(source[key], setting.parts, report, f"{path}{key}.")
        elif setting.control == "list":
            for place, element in _objects(source, key, setting.element_code or code, report, path):
                _check_settings(element, setting.parts, report, f"{place}.")


def _check_value(
    source: JsonObject, key: str, shape: _Shape, code: str, report: Report, path: str = ""
) -> bool:
    """Whether the key has a value of that shape. Null is never reported."""
    if (value := source.get(key)) is None:
        return False
    if not (fits := shape.fits(value)):
        report.error(code, f"{path}{key} must be {shape.name}, not {shown(value)}.")
    return fits


def _objects(
    source: JsonObject, key: str, code: str, report: Report, path: str = ""
) -> Iterator[tuple[str, JsonObject]]:
    """Each object of a list, with its path. Anything else in the list is reported."""
    for index, item in enumerate(items if isinstance(items := source.get(key), list) else ()):
        if isinstance(item, dict):
            yield f"{path}{key}[{index}]", item
        else:
            report.error(code, f"{path}{key}[{index}] must be an object, not {shown(item)}.")


def _has_text(source: JsonObject, key: str, code: str, report: Report, path: str) -> bool:
    if not (has := isinstance(value := source.get(key), str) and not blank(value)):
        report.error(code, f"{path} needs {key!r} as text that is not blank, not {shown(value)}.")
    return has
