"""Says why an event did not reach a subscription. It is worked out on request, not while routing."""

import json
from typing import Literal, get_args

from axiom_nb.expressions import compile_expression
from axiom_nb.expressions.reads import values_read
from axiom_nb.model.contents import SubscriptionContent
from axiom_nb.model.data.spelling import VERY_ALIKE, nearest
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.events import ENGINE_SOURCE, Event
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject
from axiom_nb.services.queries import Queries
from axiom_nb.services.read_models import ReadModel

_SQL = "schedules.sql"
_CHARS = 300

# The likeliest answers to "why did nothing happen?" come first.
Reason = Literal["filter", "paused", "near-miss", "newer", "no-wait", "other-type"]


class ValueRead(ReadModel):
    path: str
    # As JSON. None if the event has no such value.
    value: str | None
    # For a missing value, a path that the event has and that is spelled almost the same.
    meant: str | None


class Miss(ReadModel):
    subscription: str
    reason: Reason
    explanation: str
    is_removed: bool
    # Whether the subscription has been edited since the event arrived.
    has_changed: bool
    filter: str | None = None
    reads: list[ValueRead] = []  # noqa: RUF012


class EventExplanations:
    def __init__(self, queries: Queries, limits: Limits) -> None:
        self._queries, self._limits = queries, limits

    def misses(self, number: int) -> list[Miss]:
        """One for each subscription that has no row in that event's ledger, judged as it was at the time."""
        if not (rows := self._queries.named_records(_SQL, "stored_event", {"event": number})):
            return []
        event = Event(**json.loads(rows[0]["event"]))
        params = {"event": number, "received_at": event.received_at}
        found = [
            self._miss(event, row)
            for row in self._queries.named_records(_SQL, "subscriptions_not_in_ledger", params)
        ]
        return sorted(found, key=lambda miss: get_args(Reason).index(miss.reason))

    def _miss(self, event: Event, row: JsonObject) -> Miss:
        content = SubscriptionContent.read(json.loads(row["content"]))
        reason, explanation = _wrong_type(event, content) or self._other_reason(event, content, row)
        miss = Miss(
            row["name"], reason, explanation, row["is_removed"], row["has_changed"] and not row["is_newer"]
        )
        if reason == "filter" and content.filter:
            miss.filter = content.filter[: _CHARS * 10]
            miss.reads = [
                ValueRead(read.path, None if read.is_missing else _shown(read.value), read.meant)
                for read in values_read(content.filter, {"event": event.view()})[:20]
            ]
        return miss

    def _other_reason(
        self, event: Event, content: SubscriptionContent, row: JsonObject
    ) -> tuple[Reason, str]:
        if row["is_newer"]:
            return "newer", "It was created after this event arrived. A subscription sees only later events."
        try:
            if not compile_expression(content.filter or "", self._limits).holds({"event": event.view()}):
                return "filter", "Its filter was false." + " It is also paused now." * row["paused"]
        except AxiomError:
            pass  # The ledger would have this error, had the subscription been active.
        else:
            if not content.start and event.dispatched and not row["paused"]:
                return "no-wait", "It only wakes waiting runs, and it woke none with this event."
        # The event passed every test and left no row, so the subscription was not listening.
        now = "and it still is" if row["paused"] else "and a past event is not delivered again"
        return "paused", f"It was paused when this event arrived, {now}."


def _wrong_type(event: Event, content: SubscriptionContent) -> tuple[Reason, str] | None:
    kind, types = event.type, content.on
    if types and kind not in types:
        if near := nearest(kind[:_CHARS], types, VERY_ALIKE):
            return "near-miss", f"It listens for {near[:_CHARS]!r}, and this event is {kind[:_CHARS]!r}."
        return "other-type", f"It listens for {', '.join(map(repr, types))[:_CHARS]}."
    is_named = types or any(f"{quote}{kind}{quote}" in (content.filter or "") for quote in "'\"")
    if event.source == ENGINE_SOURCE and kind.startswith("axiom.") and not is_named:
        return "other-type", "Axiom NB's own events reach only the subscriptions that name their type."
    return None


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _CHARS else f"{text[:_CHARS]}…"
