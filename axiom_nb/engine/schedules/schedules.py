"""Cron schedules: which instants fire, and which are skipped or missed."""

from collections.abc import Iterable

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.cron import Cron, stored_cron
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.schedules.launcher import Launcher
from axiom_nb.engine.schedules.sources import Sources
from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.definitions import Definition, Firing, ScheduleState
from axiom_nb.model.errors import Conflict
from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import CancelQueuedFirings, Fire
from axiom_nb.protocol.queries import GetScheduling, Scheduling

# A firing that is later than this was not merely delayed: no process was executing when it was due.
_ON_TIME_US = 30 * SECOND_US
# After a long downtime, the instants before the newest thousand share one `missed` row.
_MISSED_ROWS = 1000
# The third item of a range in `ScheduleState.backlog` that `ax.fire` asked for.
_REQUESTED = 1


class _Schedule(Struct):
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
        launcher: Launcher,
        sources: Sources,
        workers: Workers,
    ) -> None:
        self._batch, self._catalog, self._firings = batch, catalog, firings
        self._launcher, self._sources, self._workers = launcher, sources, workers
        self._schedules: dict[str, _Schedule] = {}
        for row in batch.reader.read("schedule_states"):
            schedule = self._schedules[row["name"]] = self._load(ScheduleState(**row))
            # Format 1 may have chosen a day on which the cron line no longer fires.
            if (stored := row["next_run_at"]) and (due_at := schedule.cron.after(stored - 1)) != stored:
                schedule.state.next_run_at = due_at
                self._save(schedule)
        catalog.schedules.changed.connect(self._changed)

    # Commands.

    def scheduling(self, _: GetScheduling) -> Scheduling:
        return Scheduling(self._batch.now, self._workers.executing, self._workers.are_only_kernels())

    def cancel_queued(self, command: CancelQueuedFirings) -> None:
        schedule = self._schedules[self._catalog.schedules.require(command.name).name]
        schedule.state.backlog, schedule.state.fire_inputs = [], None
        self._save(schedule)

    def fire(self, command: Fire) -> None:
        if self._catalog.sources.find(command.name):
            return self._sources.poll_soon(command.name)
        schedule = self._schedules[self._catalog.schedules.require(command.name).name]
        state, inputs = schedule.state, schedule.state.fire_inputs or {}
        due_at = self._firings.unused_instant(command.name) if command.at is None else command.at
        # Asking twice for the same thing queues it once.
        while (request := [due_at, due_at, _REQUESTED]) in state.backlog:
            if inputs.get(str(due_at), {}) == command.inputs:
                return None
            if command.at is not None:
                raise Conflict(f"{command.name!r} is already queued for {to_iso(due_at)}, with other inputs.")
            due_at += 1
        self.catch_up(command.name, command.depth)
        state.backlog.append(request)
        if command.inputs:
            state.fire_inputs = inputs | {str(due_at): command.inputs}
        schedule.depth = command.depth
        return self._save(schedule)

    def catch_up(self, name: str, depth: int) -> str:
        """Checks a request to fire, and first deals with the instants that have passed. Returns the name."""
        schedule = self._schedules[self._catalog.schedules.require(name).name]
        self._batch.require_short_chain(f"Firing {name!r}", depth)
        self._take_due(schedule)
        return schedule.state.name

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
            name = schedule.state.name
            while schedule.state.backlog and (span := self._next_to_fire(schedule)):
                due_at, inputs = self._take_from_backlog(schedule, span)
                if len(span) > 2 or not self._firings.has_succeeded(name, due_at):
                    firing = Firing(
                        name, due_at, "started", self._batch.now, from_backlog=True, inputs=inputs
                    )
                    self._launcher.launch(firing, schedule.depth)
                    self._batch.run_deferred()

    def _next_to_fire(self, schedule: _Schedule) -> list[int] | None:
        """A range of the backlog. While the schedule is paused, only what `ax.fire` asked for can fire."""
        name = schedule.state.name
        if self._launcher.is_busy(name):
            return None
        is_paused = self._catalog.schedules.by_name[name].paused
        spans = (span for span in schedule.state.backlog if len(span) > 2 or not is_paused)
        return next((span for span in spans if not self._firings.is_in_progress(name, span[0])), None)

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
            self._fire_on_time(schedule, last)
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

    def _fire_on_time(self, schedule: _Schedule, due_at: int) -> None:
        firing = Firing(schedule.state.name, due_at, "started", self._batch.now)
        if self._launcher.is_busy(firing.schedule):
            what = "run" if schedule.content.workflow else "notebook"
            self._firings.end(firing, "skipped", f"The last {what} was still going.")
        else:
            self._launcher.launch(firing, schedule.depth)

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
            state.backlog, state.fire_inputs = [], None
        if definition.paused or definition.removed_n:
            state.next_run_at = None
        elif has_new_times or state.next_run_at is None:
            state.next_run_at = schedule.cron.after(max(self._batch.now, state.last_due_at))
        self._save(schedule)

    def _add_backlog(self, schedule: _Schedule, first: int, last: int) -> None:
        merged: list[list[int]] = []
        spans = sorted([*schedule.state.backlog, [first, last]])
        for span in (span for span in spans if len(span) == 2):
            if merged and span[0] <= schedule.cron.after(merged[-1][1]):
                merged[-1][1] = max(merged[-1][1], span[1])
            else:
                merged.append(span)
        # Requests keep the order in which they were made.
        schedule.state.backlog = [*merged, *(span for span in schedule.state.backlog if len(span) > 2)]
        self._save(schedule)

    def _take_from_backlog(self, schedule: _Schedule, span: list[int]) -> tuple[int, JsonObject | None]:
        """The first instant of that range, and the inputs that were given for it."""
        state, due_at = schedule.state, span[0]
        span[0] = schedule.cron.after(due_at)
        if span[0] > span[1]:
            state.backlog.remove(span)
        self._save(schedule)
        return due_at, (state.fire_inputs or {}).pop(str(due_at), None) if len(span) > 2 else None

    def _save(self, schedule: _Schedule) -> None:
        self._batch.facts.put("schedule_states", schedule.state.name, schedule.state)
