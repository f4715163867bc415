"""Events with their ledgers, and what makes and routes them: sources, schedules and subscriptions."""

from typing import TYPE_CHECKING

from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import NotFound, require_choice
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.files import ShowsFiles
from axiom_nb.widgets.previews.stored_values import shown_entries, shown_value
from axiom_nb.widgets.runs.activity import published
from axiom_nb.widgets.text import VALUE_CHARS, html_table, utc
from axiom_nb.widgets.view import PagedView, rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_PARTS = ("log", "subscriptions", "schedules", "sources")


class EventsPage(PagedView, ShowsStale):
    kind, label = "events", "Events"
    commands = ("turn", "show", "filter", "pause")
    size = 15
    _part, _search, _outcome = _PARTS[0], "", ""

    def show(self, part: str) -> None:
        require_choice("The list", part, _PARTS)
        self._part = part
        self.turn(0)

    def filter(self, search: str | None = None, outcome: str | None = None) -> None:
        """`search` is an event's id, or a part of its type, ref or source; `outcome` is a ledger's."""
        self._search = self._search if search is None else search.strip()
        self._outcome = self._outcome if outcome is None else outcome
        self.turn(0)

    def pause(self, kind: Kind, name: str, paused: bool) -> None:
        (self.ax.pause if paused else self.ax.resume)(name, kind=kind)

    def state(self) -> JsonObject:
        page = self._log() if self._part == "log" else self.paged(self._part)
        if self._part == "schedules":
            self.mark_stale("schedule", page["rows"])
        return page | {
            "part": self._part,
            "counts": {row["part"]: row["count"] for row in self.query("event_parts")},
        }

    def html(self, state: JsonObject) -> str:
        part, rows = state["part"], state["rows"]
        if part == "log":
            columns = ["Received", "Type", "Ref", "Source", "Outcome"]
            cells = [
                [utc(r["received_at"]), r["type"], r["ref"], r["source"], ", ".join(r["outcomes"])]
                for r in rows
            ]
        elif part == "subscriptions":
            columns = ["Name", "On", "Filter", "Starts"]
            cells = [[r["name"], ", ".join(r["on"]), r["filter"], ", ".join(r["start"])] for r in rows]
        else:
            columns = ["Name", "When", "Runs", "Next", "Last"]
            cells = [[r["name"], r["timing"], r["does"], utc(r["next_at"]), r["last_outcome"]] for r in rows]
        caption = f"{'Events' if part == 'log' else part.title()}: {state['total']:,}"
        return html_table(caption, columns, cells, state["total"])

    def _log(self) -> JsonObject:
        filters = {"search": self._search, "outcome": self._outcome}
        page = self.paged("event_log", **filters)
        if numbers := [row["n"] for row in page["rows"]]:
            page["rows"] = self.query("events_numbered", numbers=numbers, first=numbers[-1], last=numbers[0])
        return page | {"filters": filters}


class EventPage(PagedView, ShowsFiles):
    """One event, and a page of its ledger."""

    kind, label = "event", "Event"
    commands = ("turn", "read")
    size = 15

    def __init__(self, ax: "Axiom", n: int) -> None:
        super().__init__(ax, n)
        self._n = n

    def state(self) -> JsonObject:
        if (event := shown_event(self.ax, self._n)) is None:
            raise NotFound("The event has been deleted.")
        return self.paged("ledger", event=self._n) | {"event": event}

    def html(self, state: JsonObject) -> str:
        rows = (
            [row["outcome"], row["subscription"], row["run_title"], row["detail"]] for row in state["rows"]
        )
        caption = f"{state['event']['type']} · {state['event']['id']}"
        return html_table(caption, ["Outcome", "Subscription", "Run", "Why"], rows, state["total"])


class FiringsPage(PagedView, ShowsStale):
    """A schedule or a source, which never share a name, and a page of its firings."""

    kind, label = "firings", "Firings"
    commands = ("turn", "pause", "fire", "store_notebook")
    size = 15

    def __init__(self, ax: "Axiom", name: str) -> None:
        super().__init__(ax, name)
        self._name = name

    def pause(self, paused: bool) -> None:
        (self.ax.pause if paused else self.ax.resume)(self._name, kind=self._definition()["kind"])

    def fire(self) -> None:
        self.ax.fire(self._name)
        self.turn(0)

    def state(self) -> JsonObject:
        page, definition = self.paged("firings", name=self._name), self._definition()
        self.mark_stale("schedule", [definition])
        self.is_moving = False
        for row in page["rows"]:
            if row["attempt"]:
                self.is_moving = True
                row |= published(self.ax, row["attempt"])
        return page | {"of": definition}

    def html(self, state: JsonObject) -> str:
        rows = (
            [utc(row["due_at"]), row["outcome"], row["detail"], " ".join(row["warnings"])]
            for row in state["rows"]
        )
        caption = f"{self._name} · {state['of']['timing']}"
        return html_table(caption, ["Due", "Outcome", "Why", "Warnings"], rows, state["total"])

    def _definition(self) -> JsonObject:
        for found in self.query("schedule_or_source", name=self._name, chars=VALUE_CHARS):
            return found | {"inputs": shown_entries(self.ax, found["inputs"])}
        raise NotFound(f"There is no schedule or source {self._name!r} any more.")


def shown_event(ax: "Axiom", n: int) -> JsonObject | None:
    for event in rows_of(ax, "event", event=n, chars=VALUE_CHARS):
        return event | {"payload": shown_value(ax, event["payload"])}
    return None
