"""The one list of what needs a person now, and the dismissal of its entries."""

import builtins
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from axiom_nb.model import remedies
from axiom_nb.model.errors import Conflict, HomeError, NotFound
from axiom_nb.model.failures import failing_line, without_traceback
from axiom_nb.model.logs import clipped
from axiom_nb.model.problems import PROBLEM_KINDS, Problem, ProblemKind, counted
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import Moment, instant_us, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.notices import CheckHealth, Dismiss, Dismissal, DismissLateness, DropUnsentMessages
from axiom_nb.protocol.queries import GetScheduling
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.read_models.operations import Figures, ShownProblem
from axiom_nb.settings import read_settings

_DISMISSABLE = ("failed-run", "failing-schedule", "late-schedule", "stale-notebook", "unsent-notice")
_CAUSE_BYTES = 1000
_MB = 1_000_000
_LOW_DISK_BYTES = 1000 * _MB
_HOW_TO_EXECUTE = "Turn on Keep running in JupyterLab, or run `axiom-nb serve`."


class Problems:
    def __init__(self, connection: Connection, definitions: Definitions) -> None:
        self._connection, self._definitions, self._home = connection, definitions, connection.home
        # For the problems whose beginning nothing records: when this process first saw each.
        self._first_seen: dict[tuple[str, str], int] = {}

    def records(self) -> builtins.list[Problem]:
        """In Python's words. They are ordered by kind, and then with the oldest first."""
        engine = self._connection.send(GetScheduling())
        rows = self._connection.read("recorded_problems", now=engine.now, is_executing=engine.executing)
        rows = [row | {"message": _message(row)} for row in rows]
        rows += [*self._stale_notebooks(), *self._low_disk()]
        self._first_seen = seen = {
            (key := (row["kind"], row["name"])): self._first_seen.get(key, engine.now) for row in rows
        }
        problems = [_problem(row, seen[row["kind"], row["name"]]) for row in rows]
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
            stale = (row for row in self._stale_notebooks() if row["name"] == name)
            self._connection.send(Dismiss([], [Dismissal(kind, name, 0, row["since"]) for row in stale]))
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

    def _stale_notebooks(self) -> builtins.list[JsonObject]:
        found: dict[str, JsonObject] = {}
        for each in self._definitions.current():
            if not each.paused and self._definitions.is_stale(each.kind, each.name, each.revision):
                path = self._definitions.content(each)["path"]
                file = os.path.basename(path)
                cause = f"{file} has changed, but {each.name!r} still runs the copy that was stored."
                with suppress(OSError):
                    row = {
                        "kind": "stale-notebook",
                        "name": each.name,
                        "since": os.stat(path).st_mtime_ns // 1000,
                    }
                    found[each.name] = row | {"message": f"{cause} {remedies.STORE_NOTEBOOK_AGAIN}"}
        dismissed = dict(self._connection.read("dismissed_notebooks")) if found else {}
        return [row for name, row in found.items() if dismissed.get(name) != row["since"]]

    def _low_disk(self) -> Iterator[JsonObject]:
        if self._home.in_memory:
            return
        disk, setting = (
            shutil.disk_usage(self._home.folder),
            read_settings(self._home)["disk"].get("min_free_mb"),
        )
        if disk.free < (setting * _MB if setting else min(_LOW_DISK_BYTES, disk.total // 10)):
            # It is rounded so that the message does not change with every write.
            free_mb = round(disk.free // _MB, -1 if disk.free < _LOW_DISK_BYTES else -3)
            cause = (
                f"The home's disk has only about {free_mb:,} MB free, and nothing can run once it is full."
            )
            advice = "Make room on it, or remove old history with `axiom-nb prune`."
            yield {"kind": "low-disk", "name": str(self._home.folder), "message": f"{cause} {advice}"}


def _problem(row: JsonObject, first_seen: int) -> Problem:
    due_at: datetime | None = None if row.get("due_at") is None else to_datetime(row["due_at"])
    return Problem(
        kind=row["kind"],
        name=row["name"],
        message=row["message"],
        since=to_datetime(row.get("since") or first_seen),
        count=row.get("count", 1),
        run_id=row.get("run_id"),
        due_at=due_at,
        dismissable=row["kind"] in _DISMISSABLE,
    )


def _message(row: JsonObject) -> str:
    name, count, cause = row["name"], row["count"], _cause(row["detail"] or "")
    newest = f"The newest: {cause}" if count > 1 else cause
    runs, times = "A run" if count == 1 else counted(count, "run"), f" {count:,} times" if count > 1 else ""
    match row["kind"]:
        case "failed-run":
            return f"{runs} of {name!r} failed. {newest}"
        case "blocked-run":
            return f"{runs} of {name!r} {'is' if count == 1 else 'are'} blocked. {newest}"
        case "failing-schedule":
            return f"The schedule {name!r} has failed{times}. {newest}"
        case "failing-source":
            return f"The source {name!r} has failed{times}. {newest}"
        case "late-schedule":
            due = f"{to_datetime(row['due_at']):%Y-%m-%d %H:%M} UTC"
            return f"The schedule {name!r} is late. It was due at {due}, and has not succeeded since."
        case "no-executor":
            return f"No process executes, so the {row['detail']} {name!r} will not run. {_HOW_TO_EXECUTE}"
        case "unsent-notice":
            cause = cause or f"No process executes. {_HOW_TO_EXECUTE}"
            return f"The notice {name!r} has {counted(count, 'message')} that it could not send. {cause}"
    return f"The heartbeat's last call failed. {cause}"


def _cause(detail: str) -> str:
    cause, line = clipped(without_traceback(detail), _CAUSE_BYTES), failing_line(detail)
    return f"{cause}\n{line}" if line and line not in cause else cause
