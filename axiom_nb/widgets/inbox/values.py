"""A task's values as an approver reads them: lists as lists, and records as tables. Nothing is left out."""

from axiom_nb.model.values import Json
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import as_text

# A value that is nested more deeply is shown as JSON, since there is no room to indent it further.
_DEPTH = 6


class ShownList(ReadModel, tag_field="kind", tag="list"):
    items: list["ShownValue"]


class ShownRecord(ReadModel, tag_field="kind", tag="record"):
    entries: list[tuple[str, "ShownValue"]]


class ShownTable(ReadModel, tag_field="kind", tag="table"):
    columns: list[str]
    rows: list[list["ShownValue"]]


# Numbers are sent as text, because JavaScript would round a long one.
ShownValue = str | ShownList | ShownRecord | ShownTable


def shown_record(value: Json) -> ShownRecord:
    """A value that is not an object becomes a record with one entry."""
    named = value if isinstance(value, dict) else {} if value is None else {"value": value}
    return ShownRecord([(name, _shown(item, 1)) for name, item in named.items()])


def _shown(value: Json, depth: int) -> ShownValue:
    if value is None or value in ([], {}):
        return "(none)"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if not isinstance(value, list | dict) or depth > _DEPTH:
        return as_text(value)
    if isinstance(value, dict):
        return ShownRecord([(name, _shown(item, depth + 1)) for name, item in value.items()])
    if columns := _columns(value):
        rows = [[_shown(row[name], depth + 1) if name in row else "" for name in columns] for row in value]
        return ShownTable(columns, rows)
    return ShownList([_shown(item, depth + 1) for item in value])


def _columns(items: list[Json]) -> list[str]:
    """None unless the items are records that would fill at least half of a table."""
    if not all(isinstance(item, dict) for item in items):
        return []
    columns = list(dict.fromkeys(name for item in items for name in item))
    return columns if 2 * sum(map(len, items)) >= len(columns) * len(items) else []
