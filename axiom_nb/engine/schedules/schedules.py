"""Cron schedules: which instants fire, and which are skipped or missed."""

from collections.abc import Iterable
from dataclasses import dataclass

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.cron import Cron, stored_cron
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.schedules.sources import Sources
from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.definitions import Definition, Firing, ScheduleState
from axiom_nb.model.errors import AxiomError, Conflict, HomeError
from axiom_nb.model.runs import Run
from axiom_nb.model.times import SECOND_US, to_datetime, to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Backfill, CancelQueuedFirings, Fire
from axiom_nb.protocol.queries import GetScheduling, Scheduling
from axiom_nb.protocol.work import Job

# A firing that is later than this was not merely delayed: no process was executing when it was due.
_ON_TIME_US = 30 * SECOND_US
# After a long downtime, the instants before the newest thousand share one `missed` row.
_MISSED_ROWS = 1000
# The third item of a forced range in `ScheduleState.backlog`.
_FORCED = 1


@dataclass
class _Schedule:
    content: ScheduleContent
    state: ScheduleState
    cron: Cron
    # The length of the chain of events that asked for its backlog. A restart begins a new chain.
    depth: int = 0


class Schedules:
    def __init__(
        self,
        batch: Batch,
        catalog: Catalog,
        firings: Firings,
        sources: Sources,
        runs: Runs,
        cache: RunCache,
        workers: Workers,
    ) -> None:
        self._batch, self._catalog, self._firings, self._sources = batch, catalog, firings, sources
        self._runs, self._cache, self._workers = runs, cache, workers
        self._schedules: dict[str, _Schedule] = {}
        for row in batch.reader.read("schedule_states"):
            schedule = self._schedules[row["name"]] = self._load(ScheduleState(**row))
            # Format 1 may have chosen a day on which the cron line no longer fires.
            if (stored := row["next_run_at"]) and (due_at := schedule.cron.after(stored - 1)) != stored:
                schedule.state.next_run_at = due_at
                self._save(schedule)
        catalog.schedules.changed.connect(self._changed)
        runs.ended.connect(self._run_ended)
        firings.complete_job["schedule"] = self._complete_job

    # Commands.

    def scheduling(self, _: GetScheduling) -> Scheduling:
        return Scheduling(self._batch.now, self._workers.executing, self._workers.are_only_kernels())

    def backfill(self, command: Backfill) -> None:
        schedule = self._asked_to_fire(command.name, command.depth)
        first, last = schedule.cron.after(command.start - 1), min(command.end, self._batch.now)
        self._add_backlog(schedule, first, last, command.force)

    def cancel_queued(self, command: CancelQueuedFirings) -> None:
        schedule = self._schedules[self._catalog.schedules.require(command.name).name]
        schedule.state.backlog = []
        self._save(schedule)

    def fire(self, command: Fire) -> None:
        if self._catalog.sources.find(command.name):
            return self._sources.poll_soon(command.name)
        schedule = self._asked_to_fire(command.name, command.depth)
        due_at = self._firings.unused_instant(command.name)
        # It is forced so that it is never merged into a range, which holds only the cron line's instants.
        if [due_at, due_at, _FORCED] not in schedule.state.backlog:
            schedule.state.backlog.append([due_at, due_at, _FORCED])
        return self._save(schedule)

    def _asked_to_fire(self, name: str, depth: int) -> _Schedule:
        schedule = self._schedules[self._catalog.schedules.require(name).name]
        self._batch.require_short_chain(f"Firing {name!r}", depth)
        self._take_due(schedule)
        schedule.depth = depth
        return schedule

    # Time.

    def next_due(self) -> int | None:
        times = [time for each in self._that_can_fire() if (time := each.state.next_run_at) is not None]
        return min(times) if times else None

    def fire_due(self) -> None:
        for schedule in self._that_can_fire():
            self._take_due(schedule)
            self._batch.run_deferred()

    def fire_backlogs(self) -> None:
        for schedule in self._that_can_fire():
            while schedule.state.backlog and not self._is_busy(schedule):
                due_at, is_forced = self._pop_backlog(schedule)
                earlier = self._firings.find(schedule.state.name, due_at)
                if is_forced or not (earlier and earlier.outcome == "completed"):
                    self._fire(schedule, due_at, from_backlog=True)
                    self._batch.run_deferred()

    def _that_can_fire(self) -> Iterable[_Schedule]:
        return self._schedules.values() if self._workers.executing else ()

    def _take_due(self, schedule: _Schedule) -> None:
        """Fires, queues or records as missed each instant that has passed, as `catch_up` says."""
        state, now, policy = schedule.state, self._batch.now, schedule.content.catch_up
        if (first := state.next_run_at) is None or first > now:
            return None
        state.next_run_at, schedule.depth = schedule.cron.after(now), 0
        last = state.last_due_at = schedule.cron.before(now + 1)
        self._save(schedule)
        on_time = now - last <= _ON_TIME_US
        if policy == "all" and (first < last or not on_time):
            return self._add_backlog(schedule, first, last)
        fires = on_time or policy == "latest"
        self._record_missed(schedule, first, schedule.cron.before(last) if fires else last)
        active = self._firings.active.get(state.name)
        if fires and (state.backlog or (active and active.from_backlog) or not self._workers.executing):
            self._add_backlog(schedule, last, last)
        elif fires:
            self._fire(schedule, last)
        return None

    def _record_missed(self, schedule: _Schedule, first: int, last: int) -> None:
        name, due_at = schedule.state.name, last
        for count in range(1, _MISSED_ROWS + 1):
            if due_at < first:
                return
            detail = "No process was executing when it was due."
            if count == _MISSED_ROWS and due_at > first:
                due_at, detail = first, f"{detail} So were all the instants up to {to_iso(due_at)}."
            # One event stands for the whole downtime.
            self._firings.end(
                Firing(name, due_at, "missed", self._batch.now), "missed", detail, emit=count == 1
            )
            due_at = schedule.cron.before(due_at)

    # Firing.

    def _is_busy(self, schedule: _Schedule) -> bool:
        content = schedule.content
        return schedule.state.name in self._firings.active or bool(
            content.workflow and self._cache.active_run(content.subject, content.workflow)
        )

    def _fire(self, schedule: _Schedule, due_at: int, from_backlog: bool = False) -> None:
        content = schedule.content
        firing = Firing(schedule.state.name, due_at, "started", self._batch.now, from_backlog=from_backlog)
        if self._is_busy(schedule):
            what = "run" if content.workflow else "notebook"
            return self._firings.end(firing, "skipped", f"The last {what} was still going.")
        self._firings.begin(firing, notebook=not content.workflow, depth=schedule.depth)
        if not content.workflow:
            return None
        try:
            run = self._runs.create(
                content.workflow, content.subject, content.inputs, schedule=self._view(firing)
            )
        except HomeError:
            raise
        except AxiomError as error:
            return self._firings.end(
                firing, "skipped" if isinstance(error, Conflict) else "failed", str(error)
            )
        firing.run_id, run.start.schedule, run.start.due_at = run.start.id, firing.schedule, due_at
        run.state.depth = schedule.depth
        return None

    def _view(self, firing: Firing) -> JsonObject:
        """A firing as its run or its notebook sees it."""
        date = to_datetime(firing.due_at).astimezone(self._schedules[firing.schedule].cron.zone).date()
        return {"name": firing.schedule, "dueAt": to_iso(firing.due_at), "date": date.isoformat()}

    def _complete_job(self, job: Job, firing: Firing) -> None:
        job["schedule"], job["depth"] = self._view(firing), self._firings.depths.get(firing.schedule, 0)

    def _run_ended(self, run: Run) -> None:
        start, state = run.start, run.state
        if start.schedule is None or start.due_at is None:
            return
        if (firing := self._firings.find(start.schedule, start.due_at)) and firing.run_id == start.id:
            if state.status == "completed":
                self._firings.end(firing, "completed")
            else:
                self._firings.end(firing, "failed", state.failure_reason or f"The run was {state.status}.")

    # State.

    def _load(self, state: ScheduleState) -> _Schedule:
        content = self._catalog.schedules.newest[state.name]
        return _Schedule(content, state, stored_cron(content.cron, content.timezone))

    def _changed(self, definition: Definition) -> None:
        old = self._schedules.get(definition.name)
        new = self._load(old.state if old else ScheduleState(definition.name))
        has_new_times = not old or (
            (old.content.cron, old.content.timezone) != (new.content.cron, new.content.timezone)
        )
        schedule = self._schedules.setdefault(definition.name, new)
        schedule.content, schedule.cron, state = new.content, new.cron, schedule.state
        if definition.removed_n:
            state.backlog = []
        if definition.paused or definition.removed_n:
            state.next_run_at = None
        elif has_new_times or state.next_run_at is None:
            state.next_run_at = schedule.cron.after(max(self._batch.now, state.last_due_at))
        self._save(schedule)

    def _add_backlog(self, schedule: _Schedule, first: int, last: int, force: bool = False) -> None:
        if first > last:
            return
        merged: list[list[int]] = []
        spans = sorted([*schedule.state.backlog, [first, last, _FORCED] if force else [first, last]])
        forced = {tuple(span): span for span in spans if len(span) > 2}
        for span in (span for span in spans if len(span) == 2):
            if merged and span[0] <= schedule.cron.after(merged[-1][1]):
                merged[-1][1] = max(merged[-1][1], span[1])
            else:
                merged.append(span)
        schedule.state.backlog = sorted([*merged, *forced.values()])
        self._save(schedule)

    def _pop_backlog(self, schedule: _Schedule) -> tuple[int, bool]:
        backlog = schedule.state.backlog
        due_at, last, *forced = backlog[0]
        backlog[0][0] = schedule.cron.after(due_at)
        if backlog[0][0] > last:
            del backlog[0]
        self._save(schedule)
        return due_at, bool(forced)

    def _save(self, schedule: _Schedule) -> None:
        self._batch.facts.put("schedule_states", schedule.state.name, schedule.state)
