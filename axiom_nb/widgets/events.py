"""Events, what each one did, and the subscriptions and sources behind them."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from axiom_nb.model.errors import NotFound, require_choice
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.event_explanations import Miss
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.files import ShowsFiles
from axiom_nb.widgets.firings import SourceSummary, source_summary
from axiom_nb.widgets.previews.stored_values import shown_value
from axiom_nb.widgets.text import VALUE_CHARS, html_table, utc
from axiom_nb.widgets.view import PagedView, rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

Part = Literal["log", "subscriptions", "sources"]
_MISSES = 100


class EventRow(ReadModel):
    n: int
    type: str
    ref: str | None
    source: str
    received_at: datetime
    outcomes: list[str]


class SubscriptionRow(ReadModel):
    name: str
    paused: bool
    on: list[str]
    filter: str | None
    start: list[str]
    dispatch: bool


class EventsState(ReadModel):
    part: Part
    counts: dict[str, int]
    search: str
    outcome: str
    offset: int
    size: int
    total: int
    # Only the list of the part that is shown has rows.
    events: list[EventRow]
    subscriptions: list[SubscriptionRow]
    sources: list[SourceSummary]


class LedgerRow(ReadModel):
    n: int
    subscription: str | None
    outcome: str
    detail: str | None
    recorded_at: datetime
    run_id: str | None
    run_title: str | None


class StoredEvent(ReadModel):
    n: int
    id: str
    type: str
    ref: str | None
    has_subject: bool
    source: str
    time: datetime
    received_at: datetime
    actor: str | None
    repository: str | None
    payload: JsonObject | None


class EventState(ReadModel):
    event: StoredEvent
    rows: list[LedgerRow]
    offset: int
    size: int
    total: int
    misses: list[Miss]
    more_misses: int


class EventsPage(PagedView):
    kind, label = "events", "Events"
    commands = ("turn", "show", "filter", "pause")
    size = 15

    def __init__(self, ax: "Axiom", part: Part = "log", search: str = "", outcome: str = "") -> None:
        super().__init__(ax)
        self._search, self._outcome = search, outcome
        self.show(part)

    def place(self) -> JsonObject:
        return {"part": self._part, "search": self._search, "outcome": self._outcome}

    def show(self, part: Part) -> None:
        require_choice("The list", part, get_args(Part))
        self._part = part
        self.turn(0)

    def filter(self, search: str | None = None, outcome: str | None = None) -> None:
        """`search` is an event's id, or a part of its type, ref or source. `outcome` is one in the ledger."""
        self._search = self._search if search is None else search.strip()
        self._outcome = self._outcome if outcome is None else outcome
        self.turn(0)

    def pause(self, kind: Literal["subscription", "source"], name: str, paused: bool) -> None:
        self.services.definitions.set_paused(name, kind, paused)

    def state(self) -> EventsState:
        page = self._log() if self._part == "log" else self.paged(self._part)
        rows = {self._part: page.pop("rows")}
        return EventsState(
            part=self._part,
            counts={row["part"]: row["count"] for row in self.query("event_parts")},
            search=self._search,
            outcome=self._outcome,
            events=[EventRow.from_row(row) for row in rows.get("log", ())],
            subscriptions=[SubscriptionRow.from_row(row) for row in rows.get("subscriptions", ())],
            sources=[source_summary(row) for row in rows.get("sources", ())],
            **page,
        )

    def html(self, state: EventsState) -> str:
        cells: list[list[object]]
        if state.part == "log":
            columns = ["Received", "Type", "Ref", "Source", "Outcome"]
            cells = [
                [utc(r.received_at.isoformat()), r.type, r.ref, r.source, ", ".join(r.outcomes)]
                for r in state.events
            ]
        elif state.part == "subscriptions":
            columns = ["Name", "On", "Filter", "Starts"]
            cells = [[r.name, ", ".join(r.on), r.filter, ", ".join(r.start)] for r in state.subscriptions]
        else:
            columns = ["Name", "Type", "When", "Last"]
            cells = [[r.name, r.type, r.timing, r.last_outcome] for r in state.sources]
        caption = f"{'Events' if state.part == 'log' else state.part.title()}: {state.total:,}"
        return html_table(caption, columns, cells, state.total)

    def _log(self) -> JsonObject:
        page = self.paged("event_log", search=self._search, outcome=self._outcome)
        if numbers := [row["n"] for row in page["rows"]]:
            page["rows"] = self.query("events_numbered", numbers=numbers, first=numbers[-1], last=numbers[0])
        return page


class EventPage(PagedView, ShowsFiles):
    """One event, a page of its ledger, and why it did not reach the other subscriptions."""

    kind, label = "event", "Event"
    commands = ("turn", "read")
    size = 15

    def __init__(self, ax: "Axiom", n: int) -> None:
        super().__init__(ax, n)
        self._n = n

    def state(self) -> EventState:
        if (event := shown_event(self.ax, self._n)) is None:
            raise NotFound("The event has been deleted.")
        page, misses = self.paged("ledger", event=self._n), self.services.event_explanations.misses(self._n)
        rows = [
            row | {"detail": row["detail"] and worded(row["detail"], "screen")} for row in page.pop("rows")
        ]
        return EventState(
            event=StoredEvent.from_row(event),
            rows=[LedgerRow.from_row(row) for row in rows],
            misses=misses[:_MISSES],
            more_misses=len(misses[_MISSES:]),
            **page,
        )

    def html(self, state: EventState) -> str:
        rows = [[row.outcome, row.subscription, row.run_title, row.detail] for row in state.rows]
        rows += [["not reached", miss.subscription, None, miss.explanation] for miss in state.misses]
        caption = f"{state.event.type} · {state.event.id}"
        return html_table(caption, ["Outcome", "Subscription", "Run", "Why"], rows, state.total)


def shown_event(ax: "Axiom", n: int) -> JsonObject | None:
    for event in rows_of(ax, "event", event=n, chars=VALUE_CHARS):
        return event | {"payload": shown_value(ax, event["payload"])}
    return None
