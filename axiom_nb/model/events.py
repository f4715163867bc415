"""Events, as they are sent and as they are kept."""

from typing import Required, TypedDict

from axiom_nb.model.rows import Row
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject

ENGINE_SOURCE = "axiom"


class NewEvent(TypedDict, total=False):
    type: Required[str]
    source: Required[str]
    payload: Required[Json]
    id: str | None
    ref: str | None
    time: int | None
    actor: str | None
    repository: str | None
    # Set when an action emits it: the length of the chain of events that it ends.
    depth: int


class Event(Row, kw_only=True):
    n: int
    id: str
    source: str
    type: str
    payload: Json
    ref: str | None = None
    time: int | None = None
    actor: str | None = None
    repository: str | None = None
    received_at: int
    # How many events caused runs that led to this one, and the trace that they all share.
    depth: int
    trace_id: str | None = None
    # Whether it was offered to waits, and whether its ref was a subject then. Lookback needs both.
    dispatched: bool
    known: bool

    def view(self) -> JsonObject:
        """The event as expressions and workflows see it."""
        view = {
            "id": self.id,
            "type": self.type,
            "source": self.source,
            "eventSourceId": self.source,
            "payload": self.payload,
            "receivedAt": to_iso(self.received_at),
        }
        if self.ref is not None:
            view["ref"] = view["issueRef"] = self.ref
        if self.time is not None:
            view["timestamp"] = to_iso(self.time)
        if self.actor is not None:
            view["actor"] = self.actor
        if self.repository is not None:
            view["repository"] = self.repository
        return view
