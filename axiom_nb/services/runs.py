"""Starts, finds, reads, waits for and changes runs."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from axiom_nb.actions import live
from axiom_nb.model import remedies, steps
from axiom_nb.model.errors import (
    InvalidInput,
    NotFound,
    RunBlocked,
    Timeout,
    require_choice,
    require_names,
    require_text,
    unknown,
)
from axiom_nb.model.options.flow_control import require_priority
from axiom_nb.model.rows import as_plain
from axiom_nb.model.runs import ACTIVE, ENDED, RunStart, RunState
from axiom_nb.model.times import SECOND_US, Duration, duration_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import (
    CancelRun,
    ClearCache,
    EventName,
    ForkRun,
    RetryRun,
    StartRun,
    UpgradeRun,
)
from axiom_nb.protocol.host_requests import DeleteRuns, ReadNamed, Settle, WaitForRun
from axiom_nb.protocol.queries import GetDelays, PeekRunContext, PeekRunState
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.debugging.notebook_steps import NotebookSteps
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.entries import Names, name_of
from axiom_nb.services.process.call_guards import refuse_in_workflow, refuse_settling_own_work
from axiom_nb.services.process.chains import chain_depth
from axiom_nb.services.queries import Queries
from axiom_nb.services.read_models import Page, Window
from axiom_nb.services.read_models.runs import Run, RunSummary, Step
from axiom_nb.services.results import Result
from axiom_nb.services.stored_values import as_name

# How long `wait` gives a blocked run to get what it lacks, as from a cell that another kernel is running.
_BLOCKED_GRACE_S = 2.0
_AT_ONCE_S = 0.05
_AFTER_ALL_RUNS = 2**63 - 1
_MATCHING_ROWS = """
    FROM runs
    WHERE ($status::VARCHAR[] IS NULL OR list_contains($status::VARCHAR[], status))
      AND ($workflow::VARCHAR IS NULL OR workflow = $workflow)
      AND ($subject::VARCHAR IS NULL OR subject = $subject)
      AND ($labels::VARCHAR[] IS NULL OR list_has_all(labels::VARCHAR[], $labels::VARCHAR[]))
    ORDER BY n DESC
"""


class RunFilters(Struct):
    """A filter that is None matches every run."""

    status: list[str] | None = None
    workflow: str | None = None
    labels: list[str] | None = None
    subject: str | None = None


class StoredRun(Struct, array_like=True):
    start: RunStart
    state: RunState


class StoredStep(Struct):
    """A step with what its last attempt has produced so far."""

    row: steps.Step
    log: str
    notebook: Path | None
    cell: int | None
    progress: tuple[float, ...] | None


class Runs:
    def __init__(
        self, connection: Connection, definitions: Definitions, queries: Queries, notebooks: NotebookSteps
    ) -> None:
        self._connection, self._definitions, self._queries = connection, definitions, queries
        self._home, self._notebooks = connection.home, notebooks

    # Changing runs.

    def start(
        self,
        workflow: object,
        *,
        subject: object,
        inputs: Mapping[str, Any] | None = None,
        title: str | None = None,
        labels: Names = None,
        event: str | Mapping[str, Any] | None = None,
        id: str | None = None,
        refresh: bool = False,
        priority: int | None = None,
    ) -> RunStart:
        """The arguments are those of `ax.start`."""
        if subject is None:
            raise InvalidInput(f"Every run is about a subject. {remedies.NAME_SUBJECT}")
        if id is None:
            refuse_in_workflow("ax.start()", "Give it a key that stays the same, as in id=ctx.run_id.")
        cause, limits = None, self._home.limits
        if event is not None:
            named = event if isinstance(event, Mapping) else {"id": event}
            cause = EventName(as_name("The event's id", named.get("id"), limits), named.get("source"))
        self._connection.wait_for_room(1)
        command = StartRun(
            workflow=require_text("workflow", name_of(workflow)),
            subject=(ref := as_name("A subject's ref", subject, limits)),
            inputs=self._definitions.encode_inputs(inputs, workflow),
            title=title and as_name("title", title, limits),
            labels=require_names("labels", labels),
            event=cause,
            key=None if id is None else as_name("id", id, limits),
            depth=chain_depth(self._connection),
            refresh=bool(refresh),
            priority=None if priority is None else require_priority(priority),
        )
        if (start := self._connection.send(command)).subject != ref:
            earlier = f"The id {id!r} has already started a run on {start.subject!r}."
            origins.warn([f"{earlier} That run was returned, and none was started on {ref!r}."])
        return start

    def cancel(self, id: str, reason: str | None = None) -> None:
        self._connection.send(CancelRun(id, reason and require_text("reason", reason)))

    def retry(self, run: RunStart, upgrade: bool = False) -> None:
        if upgrade and self.state(run.id).status in ("failed", "blocked"):
            self._refresh_notebooks(run)
        self._connection.send(RetryRun(run.id, bool(upgrade), chain_depth(self._connection)))

    def upgrade(self, id: str) -> None:
        if (run := self.find(id)).state.ended_at is None:
            self._definitions.refresh_notebooks([run.start.workflow], "workflow")
        self._connection.send(UpgradeRun(id))

    def fork(
        self,
        run: RunStart,
        step: object = None,
        upgrade: bool = False,
        *,
        only: bool = False,
        also: object = None,
        inputs: Mapping[str, Any] | None = None,
        visits: list[int] | None = None,
    ) -> RunStart:
        """The arguments are those of `run.fork`. `visits` has the numbers of the steps given as records."""
        name = None if step is None and inputs else require_text("step", name_of(step))
        if name and not inputs and not only:
            name = self._notebooks.fork_step(run, name, [each.row for each in self.steps(run)])
        others = [name_of(each) for each in also] if isinstance(also, list | tuple | set) else name_of(also)
        command = ForkRun(
            run.id,
            name,
            bool(upgrade),
            chain_depth(self._connection),
            only=bool(only),
            also=require_names("also", others),
            inputs=self._definitions.encode_inputs(inputs, run.workflow),
            visits=visits or [],
        )
        if upgrade:
            self._refresh_notebooks(run)
        return self._connection.send(command)

    def clear_cache(self, action: object = None) -> None:
        self._connection.send(ClearCache(None if action is None else require_text("name", name_of(action))))

    def delete(self, filters: RunFilters, dry_run: bool = False) -> int:
        return self._connection.send(DeleteRuns(as_plain(filters), bool(dry_run)))

    def _refresh_notebooks(self, run: RunStart) -> None:
        self._definitions.refresh_notebooks([run.workflow], "workflow")
        rows = (step.row for step in self.steps(run))
        self._definitions.refresh_notebooks({row.spec.action for row in rows if row.kind == "action"})
        for child in self.children(run):
            if child.state.status != "completed":
                self._refresh_notebooks(child.start)

    # Waiting.

    def settle(self, timeout: Duration | None = None) -> None:
        refuse_settling_own_work(self._home)
        self._connection.before_request()
        with self._connection.session.begin(Settle()) as reply:
            if not reply.arrives(timeout_s := _seconds(timeout)):
                raise Timeout(
                    f"Work is still going on after {timeout_s:g} s. ax.runs(status='running') shows it."
                )

    def wait(self, run: RunStart, timeout: Duration | None = None) -> RunState:
        """Returns the state in which the run has ended."""
        timeout_s = _seconds(timeout)
        deadline = float("inf") if timeout_s is None else time.monotonic() + timeout_s
        if state := self._ends_at_once(run, min(_AT_ONCE_S, deadline - time.monotonic())):
            return state
        blocked_since = None
        while True:
            with self._connection.session.begin(WaitForRun(run.id)) as stopped:
                state, now = self.state(run.id), time.monotonic()
                if state.status in ENDED:
                    return state
                blocked_since = (blocked_since or now) if state.status == "blocked" else None
                until = min(deadline, blocked_since + _BLOCKED_GRACE_S) if blocked_since else deadline
                if now >= until and blocked_since:
                    raise RunBlocked(f"The run {run.id} is blocked. {state.blocked_reason}")
                if now >= until:
                    still = f"The run {run.id} is still {state.status} after {timeout_s:g} s"
                    raise Timeout(still + self._whereabouts(run))
                stopped.arrives(until - now)

    def _ends_at_once(self, run: RunStart, seconds: float) -> RunState | None:
        """Skips the look for edited functions that comes before other requests, which would delay the run."""
        with self._connection.session.begin(WaitForRun(run.id, only_if_under_way=True)) as stopped:
            state = stopped.result() if stopped.arrives(seconds) else None
        return state if state and state.status in ENDED else None

    def _whereabouts(self, run: RunStart) -> str:
        titles = [step.row.title for step in self.steps(run) if step.row.ended_at is None]
        place = f", at {', '.join(map(repr, titles[:5]))}." if titles else "."
        return place + "".join(f" It is waiting for {reason}." for reason in self.waiting_for(run.id)[:3])

    # Finding runs.

    def find(self, id: object) -> StoredRun:
        """The run with that id, or with the only id that begins with it."""
        id, read = as_name("A run's id", id, self._home.limits), self._connection.read
        if not (rows := read("run", id=id)):
            if len(ids := read("run_ids_like", prefix=id)) > 1:
                raise InvalidInput(f"More than one run's id begins with {id!r}. Give more of it.")
            if not ids:
                raise unknown("run", id, read("recent_run_ids"), remedies.LIST_RUNS())
            rows = read("run", id=ids[0])
        return msgspec.convert(rows[0], StoredRun)

    def get(self, id: str) -> StoredRun | None:
        """The run with exactly that id."""
        return next((msgspec.convert(row, StoredRun) for row in self._connection.read("run", id=id)), None)

    def children(self, run: RunStart) -> list[StoredRun]:
        """In the order in which they started."""
        return msgspec.convert(self._connection.read("child_runs", run=run.n), list[StoredRun])

    def filters(
        self, status: Names = None, workflow: object = None, subject: object = None, labels: Names = None
    ) -> RunFilters:
        """Checks the arguments of `ax.runs`."""
        statuses: list[str] = []
        for name in require_names("status", status):
            require_choice("status", name.lower(), [*ACTIVE, *ENDED, "active"])
            statuses += ACTIVE if name.lower() == "active" else [name.lower()]
        return RunFilters(
            status=statuses or None,
            workflow=None if workflow is None else self._definitions.workflow_id(workflow),
            labels=require_names("labels", labels) or None,
            subject=None if subject is None else as_name("A subject's ref", subject, self._home.limits),
        )

    def count(self, filters: RunFilters) -> int:
        return int(self._connection.read("count_runs", **as_plain(filters))[0])

    def matching(
        self, filters: RunFilters, size: int, skip: int = 0, before: int | None = None
    ) -> list[StoredRun]:
        """Newest first. `before` is the number of a run."""
        before = _AFTER_ALL_RUNS if before is None else before
        rows = self._connection.read("page_of_runs", **as_plain(filters), before=before, size=size, skip=skip)
        return msgspec.convert(rows, list[StoredRun])

    def table(self, filters: RunFilters) -> Result:
        """The matching rows of the `runs` view."""
        return self._queries.sql(_MATCHING_ROWS, as_plain(filters))

    # Reading one run, with its values as they are stored.

    def state(self, id: str) -> RunState:
        state = self._connection.send(PeekRunState(id))
        return state or msgspec.convert(self._read_unloaded(id, "run", id=id), StoredRun).state

    def context(self, run: RunStart) -> JsonObject:
        context = self._connection.send(PeekRunContext(run.id))
        return self._read_unloaded(run.id, "run_context", run=run.n) if context is None else context

    def steps(self, run: RunStart) -> list[StoredStep]:
        """In the order in which they began."""
        return [self._step(*row) for row in self._connection.read("steps_with_attempts", run=run.n)]

    def warnings(self, run_n: int) -> list[tuple[int | None, str]]:
        """Each has the number of its step, or None if it is the run's own. Oldest first."""
        return [(step_n, message) for step_n, message in self._connection.read("warnings_of_run", run=run_n)]

    def delays(self, id: str) -> list[tuple[int | None, str]]:
        """The number of each queued step, and what it waits for. None stands for the run's function."""
        return self._connection.send(GetDelays(id))

    def waiting_for(self, id: str) -> list[str]:
        return list(dict.fromkeys(reason for _, reason in self.delays(id)))

    def _read_unloaded(self, run_id: str, query: str, **params: Json) -> Json:
        """A run that is not in the engine's memory has no change in the journal, so no fold is needed."""
        if not (rows := self._connection.send(ReadNamed(query, params, fold=False))):
            raise NotFound(f"The run {run_id} has been deleted.")
        return rows[0]

    def _step(
        self, row: JsonObject, log: str | None, notebook: str | None, running: int | None
    ) -> StoredStep:
        so_far = live.read(self._home, running) if running else {}
        notebook = so_far.get("notebook", notebook)
        return StoredStep(
            steps.read_step(row),
            log=so_far.get("log", log) or "",
            notebook=self._home.folder / notebook if notebook else None,
            cell=so_far.get("cell"),
            progress=tuple(so_far.get("progress", ())) or None,
        )

    # Read models, with values in their JSON form.

    def summaries(self, filters: RunFilters, window: Window) -> Page[RunSummary]:
        """Newest first."""
        found = self.matching(filters, window.limit + 1, before=window.cursor)
        shown = found[: window.limit]
        warnings = self._warnings_by_id([run.start.id for run in shown])
        items = [
            RunSummary.from_row(as_plain(run.start) | as_plain(run.state) | {"warnings": warnings[index]})
            for index, run in enumerate(shown)
        ]
        return Page(items, shown[-1].start.n if len(found) > len(shown) else None)

    def detail(self, id: str) -> Run | None:
        rows = self._connection.read("api_run", id=id)
        return Run.from_row(rows[0] | {"warnings": self._warnings_by_id([id])[0]}) if rows else None

    def step_details(self, id: str, window: Window) -> Page[Step]:
        """In the order in which they began."""
        return self._connection.read_page(Step.from_row, "api_steps", window, run=id)

    def _warnings_by_id(self, ids: list[str]) -> list[list[str]]:
        found = dict(self._connection.read("api_run_warnings", ids=ids))
        return [found.get(id, []) for id in ids]


def _seconds(timeout: Duration | None) -> float | None:
    return None if timeout is None else max(duration_us(timeout), 0) / SECOND_US
