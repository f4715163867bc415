"""Plans, starts, follows and cancels the backfills of schedules."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, islice
from typing import TYPE_CHECKING

from axiom_nb.model import remedies
from axiom_nb.model.errors import InvalidInput, Timeout, require_text, unknown
from axiom_nb.model.times import SECOND_US, Duration, Moment, as_day, duration_us, instant_us, to_datetime
from axiom_nb.protocol.commands import CancelBackfill, StartBackfill
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.schedules import Schedules
from axiom_nb.services.process.chains import chain_depth
from axiom_nb.services.read_models import Page, Window
from axiom_nb.services.read_models.backfills import BackfillProgress

if TYPE_CHECKING:
    from axiom_nb.engine.cron import Cron

MAX_INSTANTS, MAX_YEARS, MAX_CONCURRENCY = 1_000_000, 100, 10_000
_YEAR_US = 366 * 86_400 * SECOND_US
_LISTED = Window(1000)
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.01, 0.25


@dataclass
class Started:
    # None after a dry run.
    id: str | None
    schedule: str
    instants: list[int]


class Backfills:
    def __init__(self, connection: Connection, schedules: Schedules) -> None:
        self._connection, self._schedules = connection, schedules

    def start(
        self,
        schedule: object,
        start: Moment,
        end: Moment,
        force: bool = False,
        dry_run: bool = False,
        concurrency: int = 1,
    ) -> Started:
        name, content, cron = self._schedules.named(schedule)
        if type(concurrency) is not int or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InvalidInput(
                f"concurrency is a whole number from 1 to {MAX_CONCURRENCY:,}, not {concurrency!r}."
            )
        if concurrency > 1 and not content.workflow:
            raise InvalidInput(
                f"{name!r} runs a trigger notebook, whose firings share one cursor, so concurrency must be 1."
            )
        due = self._due(cron, start, end)
        succeeded = set() if force or not due else self._succeeded(name, due[0], due[-1])
        groups = [
            list(group) for is_left_out, group in groupby(due, succeeded.__contains__) if not is_left_out
        ]
        instants = [instant for group in groups for instant in group]
        if dry_run:
            return Started(None, name, instants)
        ranges = [[group[0], group[-1]] for group in groups]
        command = StartBackfill(name, content.cron, content.timezone, ranges, len(instants), bool(force))
        command.concurrency, command.depth = concurrency, chain_depth(self._connection)
        id = self._connection.send(command)
        if self.progress(id).status == "paused":
            origins.warn(
                [f"The backfill waits, since {name!r} or its workflow is paused. Resume it to begin."]
            )
        return Started(id, name, instants)

    def cancel(self, id: str) -> None:
        self._connection.send(CancelBackfill(self.progress(id).id))

    def progress(self, id: str) -> BackfillProgress:
        """Of the backfill with that id, or with the only id that begins with it."""
        found = self.page(Window(2), prefix=require_text("A backfill's id", id)).items
        if not found:
            raise unknown("backfill", id, [], str(remedies.LIST_BACKFILLS))
        if found[1:]:
            raise InvalidInput(f"More than one backfill's id begins with {id!r}. Give more of it.")
        return found[0]

    def page(
        self, window: Window = _LISTED, *, prefix: str | None = None, only_active: bool = False
    ) -> Page[BackfillProgress]:
        """Newest first."""
        return self._connection.read_page(
            BackfillProgress.from_row, "backfills", window, prefix=prefix, only_active=only_active
        )

    def active(self) -> list[BackfillProgress]:
        """Those that have not ended, oldest first."""
        return self.page(only_active=True).items[::-1]

    def instants(self, id: str) -> list[int]:
        from axiom_nb.engine.cron import stored_cron

        [(line, timezone, ranges)] = self._connection.read("backfill_ranges", id=id)
        return [instant for span in ranges for instant in stored_cron(line, timezone).between(*span)]

    def ranges_left(self, schedule: str) -> list[list[int]]:
        """The first and last instants of each range that the schedule's backfills have yet to fire."""
        found = []
        for each in self.active():
            if each.schedule == schedule and each.next_at and each.status != "cancelled":
                [(_, _, ranges)], start = (
                    self._connection.read("backfill_ranges", id=each.id),
                    instant_us(each.next_at),
                )
                found += [[max(first, start), last] for first, last in ranges if last >= start]
        return found

    def wait(
        self,
        id: str,
        timeout: Duration | None = None,
        show: Callable[[BackfillProgress], object] = lambda _: None,
    ) -> BackfillProgress:
        """Returns once none of its firings is left or in progress. `show` is called as it goes."""
        limit_s = float("inf") if timeout is None else max(duration_us(timeout), 0) / SECOND_US
        deadline, pause_s = time.monotonic() + limit_s, _FIRST_PAUSE_S
        while True:
            show(now := self.progress(id))
            if now.ended_at:
                return now
            if (left_s := deadline - time.monotonic()) <= 0:
                idle = "" if self._schedules.status().executing else " No process executes steps."
                raise Timeout(f"After {limit_s:g} s the backfill is {in_words(now)}.{idle}")
            time.sleep(min(pause_s, left_s))
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _due(self, cron: "Cron", start: Moment, end: Moment) -> list[int]:
        """The instants in that range that have passed."""
        first, now = instant_us(start, cron.zone), self._schedules.status().now
        last = instant_us(end, cron.zone)
        if (day := as_day(end)) and day < date.max:
            last = instant_us(day + timedelta(days=1), cron.zone) - 1
        if first > last:
            raise InvalidInput(f"The backfill would end at {end}, before its start at {start}.")
        if first > now:
            return []
        if min(last, now) - first > MAX_YEARS * _YEAR_US:
            raise InvalidInput(
                f"A backfill covers at most {MAX_YEARS} years, and {start} is earlier than that."
            )
        if len(due := list(islice(cron.between(first, min(last, now)), MAX_INSTANTS + 1))) > MAX_INSTANTS:
            reached = to_datetime(due[-1]).date()
            raise InvalidInput(
                f"A backfill has at most {MAX_INSTANTS:,} instants. End this one before {reached}."
            )
        return due

    def _succeeded(self, name: str, first: int, last: int) -> set[int]:
        return set(self._connection.read("succeeded_instants", schedule=name, first=first, last=last)[0])


def in_words(progress: BackfillProgress) -> str:
    failed = f", {progress.failed:,} failed" if progress.failed else ""
    running = f", {progress.running:,} in progress" if progress.running else ""
    return f"{progress.status}: {progress.done:,} of {progress.total:,} done{failed}{running}"
