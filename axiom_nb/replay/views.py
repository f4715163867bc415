"""The plain data that a body is handed."""

from datetime import datetime
from typing import Any, NoReturn

from axiom_nb.model.data.lazy import LazyDict
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import Conflict


class Event(Record):
    """An event, under the names that expressions use."""

    id: str
    type: str
    source: str
    payload: Any
    ref: str | None
    actor: str | None
    repository: str | None
    timestamp: str | None
    receivedAt: str


class Subject(Record):
    id: str
    ref: str
    name: str
    type: str | None
    refSource: str | None
    repository: str | None


class PreviousRun(Record):
    id: str
    status: str
    revision: int
    version: str | None
    context: dict[str, Any]
    failure_reason: str | None
    started_at: datetime
    ended_at: datetime


class Payload(LazyDict):
    """The run's context. Writing to it would be lost, so that is refused."""

    def _refuse(self, *args: object, **keywords: object) -> NoReturn:
        raise Conflict("ctx.payload cannot be changed in place. Use ctx.modify_payload(), or return a dict.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse
