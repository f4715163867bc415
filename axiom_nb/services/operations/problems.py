"""The one list of what needs a person now, and the dismissal of its entries."""

import builtins
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from axiom_nb.model.contents import notebook_in
from axiom_nb.model.errors import Conflict, HomeError, NotFound
from axiom_nb.model.operations.problems import PROBLEM_KINDS, Problem, ProblemKind
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import Moment, instant_us, to_datetime
from axiom_nb.protocol.notices import CheckHealth, Dismiss, Dismissal, DismissLateness, DropUnsentMessages
from axiom_nb.protocol.queries import GetScheduling
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.operations.findings import Finding
from axiom_nb.services.read_models.operations import Figures, ShownProblem
from axiom_nb.settings import read_settings

_DISMISSABLE = ("failed-run", "failing-schedule", "late-schedule", "stale-notebook", "unsent-notice")
_MB = 1_000_000
_LOW_DISK_BYTES = 1000 * _MB


class Problems:
    def __init__(self, connection: Connection, definitions: Definitions) -> None:
        self._connection, self._definitions, self._home = connection, definitions, connection.home
        # For the problems whose beginning nothing records: when this process first saw each.
        self._first_seen: dict[tuple[ProblemKind, str], int] = {}

    def records(self) -> builtins.list[Problem]:
        """In Python's words. They are ordered by kind, and then with the oldest first."""
        engine = self._connection.send(GetScheduling())
        rows = self._connection.read("recorded_problems", now=engine.now, is_executing=engine.executing)
        found = [*msgspec.convert(rows, list[Finding]), *self._stale_notebooks(), *self._low_disk()]
        keys = [(each.kind, each.name) for each in found]
        self._first_seen = seen = {key: self._first_seen.get(key, engine.now) for key in keys}
        problems = [_problem(each, seen[each.kind, each.name]) for each in found]
        return sorted(problems, key=lambda each: (PROBLEM_KINDS.index(each.kind), each.since, each.name))

    def list(self) -> builtins.list[ShownProblem]:
        """In the words of a screen."""
        shown = (each | {"message": worded(each.message, "screen")} for each in self.records())
        return [ShownProblem.from_row(row) for row in shown]

    def dismiss(
        self, kind: ProblemKind, name: str, run_id: str | None = None, due_at: Moment | None = None
    ) -> None:
        """Takes the fields of the problem that was shown, so that newer failures stay."""
        instant = None if due_at is None else instant_us(due_at)
        if kind in ("failed-run", "failing-schedule"):
            self._dismiss_failures(kind, name, run_id, instant)
        elif kind == "late-schedule" and instant is not None:
            self._connection.send(DismissLateness(name, instant))
        elif kind == "stale-notebook":
            stale = (each for each in self._stale_notebooks() if each.name == name)
            self._connection.send(Dismiss([], [Dismissal(kind, name, 0, each.since or 0) for each in stale]))
        elif kind == "unsent-notice":
            self._connection.send(DropUnsentMessages(name))
        else:
            raise Conflict(f"This problem of {name!r} cannot be dismissed. It goes away when its cause does.")

    def dismiss_named(self, name: str) -> builtins.list[Problem]:
        """Dismisses what can be dismissed of the problems with that name, and returns those."""
        named = [each for each in self.records() if each.name == name]
        chosen = [each for each in named if each.dismissable] or named
        for each in chosen:
            self.dismiss(each.kind, name, each.run_id, each.due_at)
        return chosen

    def dismiss_run(self, id: str) -> None:
        if not (rows := self._connection.read("failed_run", id=id)):
            raise NotFound(f"The run {id} has been deleted.")
        [(n, status, ended_at)] = rows
        if status != "failed":
            raise Conflict(f"The run {id} is {status}, and only a failed run can be dismissed.")
        self._connection.send(Dismiss([(n, ended_at)], []))

    def can_commit(self, timeout_s: float) -> bool:
        with suppress(HomeError), self._connection.session.begin(CheckHealth()) as reply:
            return reply.arrives(timeout_s)
        return False

    def figures(self) -> Figures:
        engine, [counts] = self._connection.send(GetScheduling()), self._connection.read("metrics")
        unsent = {row["notice"]: row["unsent"] for row in self._connection.read("notice_activity")}
        state = {"now": engine.now, "is_executing": engine.executing, "unsent_messages": unsent}
        return Figures.from_row(
            counts | state | {"disk_free_bytes": shutil.disk_usage(self._home.folder).free}
        )

    def _dismiss_failures(self, kind: ProblemKind, name: str, run_id: str | None, due_at: int | None) -> None:
        rows = self._connection.read(
            "failures_of_problem", kind=kind, name=name, run_id=run_id, due_at=due_at
        )
        if not rows and any((each.kind, each.name) == (kind, name) for each in self.records()):
            raise Conflict(
                f"The failures of {name!r} have changed since they were listed. Look at them again."
            )
        runs = [(run, ended_at) for run, _, ended_at in rows if run]
        firings = [Dismissal(kind, name, instant, ended_at) for run, instant, ended_at in rows if not run]
        self._connection.send(Dismiss(runs, firings))

    def _stale_notebooks(self) -> builtins.list[Finding]:
        found: dict[str, Finding] = {}
        for each in self._definitions.current():
            if not each.paused and self._definitions.is_stale(each.kind, each.name, each.revision):
                notebook = notebook_in(self._definitions.content(each))
                assert notebook
                with suppress(OSError):
                    changed_at = os.stat(notebook.path).st_mtime_ns // 1000
                    found[each.name] = Finding("stale-notebook", each.name, notebook.path, changed_at)
        dismissed = dict(self._connection.read("dismissed_notebooks")) if found else {}
        return [each for each in found.values() if dismissed.get(each.name) != each.since]

    def _low_disk(self) -> Iterator[Finding]:
        if self._home.in_memory:
            return
        disk = shutil.disk_usage(self._home.folder)
        setting = read_settings(self._home)["disk"].get("min_free_mb")
        if disk.free < (setting * _MB if setting else min(_LOW_DISK_BYTES, disk.total // 10)):
            # It is rounded so that the message does not change with every write.
            free_mb = round(disk.free // _MB, -1 if disk.free < _LOW_DISK_BYTES else -3)
            yield Finding("low-disk", str(self._home.folder), f"{free_mb:,} MB")


def _problem(found: Finding, first_seen: int) -> Problem:
    return Problem(
        kind=found.kind,
        name=found.name,
        message=found.message(),
        since=to_datetime(found.since or first_seen),
        count=found.count,
        run_id=found.run_id,
        due_at=None if found.due_at is None else to_datetime(found.due_at),
        dismissable=found.kind in _DISMISSABLE,
    )
