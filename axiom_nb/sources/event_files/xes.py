"""XES, the event logs of process mining. Each event is a row, with its trace's attributes as `case:…`."""

import io
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, ParseError, iterparse

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.event_files.rows import Rows, from_records, shown

# The standard's names for the parts of an event. Logs keep them when they are saved as tables.
XES_COLUMNS = {"type": "concept:name", "ref": "case:concept:name", "time": "time:timestamp"}

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_READERS: dict[str, Callable[[str], Json]] = {
    "int": int,
    "float": float,
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
}


def from_xes(origin: str, content: bytes) -> Rows:
    try:
        rows = from_records(origin, _records(origin, content))
    except (ParseError, LookupError, RecursionError) as error:
        raise InvalidInput(f"{origin} is not a readable XES file: {error}.") from None
    rows.is_table, rows.is_event_log, rows.unit = True, True, "event"
    return rows


def _records(origin: str, content: bytes) -> Iterator[JsonObject]:
    for _, element in iterparse(io.BytesIO(content)):
        if (tag := _tag(element)) in ("trace", "log"):
            of_trace = _attributes(origin, element) if tag == "trace" else {}
            case = {f"case:{key}": value for key, value in of_trace.items()}
            yield from (case | _attributes(origin, child) for child in element if _tag(child) == "event")
            element.clear()
    if tag != "log":
        raise InvalidInput(f"{origin} is XML, but not XES: it has <{tag}> where XES has <log>.")


def _attributes(origin: str, element: Element) -> JsonObject:
    return {key: _value(origin, child) for child in element if (key := child.get("key")) is not None}


def _value(origin: str, attribute: Element) -> Json:
    if (tag := _tag(attribute)) == "container":
        return _attributes(origin, attribute)
    if tag == "list":
        items = next((child for child in attribute if _tag(child) == "values"), attribute)
        return [_value(origin, item) for item in items]
    if (text := attribute.get("value")) is None:
        return None
    try:
        return _READERS.get(tag, str)(text)
    except (ValueError, KeyError):
        raise InvalidInput(f"{origin}: {shown(text)}, of {attribute.get('key')!r}, is no {tag}.") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
