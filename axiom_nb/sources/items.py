"""The shapes that GitHub's and Jira's events share."""

from axiom_nb.model.data.records import Record
from axiom_nb.model.values import Json, JsonObject


class SourceEvent(Record):
    """The arguments of `ax.emit`, so that `ax.emit(**event)` stores it."""

    type: str
    payload: JsonObject
    id: str
    source: str
    ref: str
    time: str | None
    actor: str | None
    repository: str | None


def change(field: str, before: Json, after: Json) -> JsonObject:
    return {"field": field, "from": before, "to": after}
