"""Cron schedules: which instants fire, and which are skipped or missed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from axiom_nb.engine.cron import Cron, stored_cron
from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import Definition, Firing, ScheduleState
from axiom_nb.model.errors import AxiomError, Conflict, HomeError
from axiom_nb.model.runs import Run
from axiom_nb.model.times import SECOND_US, to_datetime, to_iso
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# A firing later than this was not merely delayed: nothing was running when it was due.
_ON_TIME_US = 30 * SECOND_US
# After a long downtime, instants older than the newest thousand share one `missed` row.
_MISSED_ROWS = 1000


@dataclass
class _Schedule:
    definition: Definition
    content: JsonObject
    state: ScheduleState
    cron: Cron
    # Of the chain of events that asked for its backlog. A restart begins a new chain.
    depth: int = 0


class Schedules(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._schedules: dict[str, _Schedule] = {}
        for row in core.reader.read("schedule_states"):
            definition = core.catalog.get("schedule", row["name"])
            assert definition is not None
            schedule = self._schedules[row["name"]] = self._schedule(definition, ScheduleState(**row))
            # Format 1 may have chosen a day that the line no longer has.
            if (stored := row["next_run_at"]) and (due_at := schedule.cron.after(stored - 1)) != stored:
                schedule.state.next_run_at = due_at
                self._save_state(schedule)

    def view(self, name: str, due_at: int) -> JsonObject:
        """A firing as its run or its notebook sees it."""
        date = to_datetime(due_at).astimezone(self._schedules[name].cron.zone).date()
        return {"name": name, "dueAt": to_iso(due_at), "date": date.isoformat()}

    def changed(self, definition: Definition) -> None:
        old = self._schedules.get(definition.name)
        new = self._schedule(definition, old.state if old else ScheduleState(definition.name))
        retimed = not old or any(old.content[key] != new.content[key] for key in ("cron", "timezone"))
        schedule = self._schedules.setdefault(definition.name, new)
        schedule.content, schedule.cron, state = new.content, new.cron, schedule.state
        if definition.removed_n:
            state.backlog = []
        if definition.paused or definition.removed_n:
            state.next_run_at = None
        elif retimed or state.next_run_at is None:
            state.next_run_at = schedule.cron.after(max(self.core.now, state.last_due_at))
        self._save_state(schedule)

    def next_due(self) -> int | None:
        times = (
            [s.state.next_run_at for s in self._schedules.values()] if self.core.registry.executing else []
        )
        return min((time for time in times if time is not None), default=None)

    def fire_due(self) -> None:
        for schedule in self._schedules.values() if self.core.registry.executing else ():
            self._take_due(schedule)
            self.core.catch_up()

    def fire_backlogs(self) -> None:
        for schedule in self._schedules.values() if self.core.registry.executing else ():
            while schedule.state.backlog and not self._busy(schedule):
                due_at = self._pop_backlog(schedule)
                earlier = self.core.firings.find(schedule.state.name, due_at)
                if not (earlier and earlier.outcome == "completed"):
                    self._fire(schedule, due_at, from_backlog=True)
                    self.core.catch_up()

    @command
    def scheduling(self) -> JsonObject:
        """The engine's time, and whether a schedule that fell due would fire."""
        return {"now": self.core.now, "executing": self.core.registry.executing}

    @command
    def backfill(self, name: str, start: int, end: int, depth: int = 0) -> None:
        schedule = self._asked_to_fire(name, depth)
        self._add_backlog(schedule, schedule.cron.after(start - 1), min(end, self.core.now))

    @command
    def fire(self, name: str, depth: int = 0) -> None:
        if (source := self.core.catalog.get("source", name)) and not source.removed_n:
            return self.core.sources.poll_soon(name)
        schedule = self._asked_to_fire(name, depth)
        due_at = self.core.firings.unused_instant(name)
        # Not merged with a range, which would pass over an instant that the cron line does not have.
        if [due_at, due_at] not in schedule.state.backlog:
            schedule.state.backlog.append([due_at, due_at])
        return self._save_state(schedule)

    def run_ended(self, run: Run) -> None:
        start, state = run.start, run.state
        assert start.schedule is not None and start.due_at is not None
        if (firing := self.core.firings.find(start.schedule, start.due_at)) and firing.run_id == start.id:
            if state.status == "completed":
                self.core.firings.end(firing, "completed")
            else:
                self.core.firings.end(
                    firing, "failed", state.failure_reason or f"The run was {state.status}."
                )

    def _asked_to_fire(self, name: str, depth: int) -> _Schedule:
        schedule = self._schedules[self.core.catalog.require("schedule", name).name]
        self.core.routing.require_short_chain(f"Firing {name!r}", depth)
        self._take_due(schedule)
        schedule.depth = depth
        return schedule

    def _schedule(self, definition: Definition, state: ScheduleState) -> _Schedule:
        content = self.core.catalog.content(definition)
        return _Schedule(definition, content, state, stored_cron(content["cron"], content["timezone"]))

    def _take_due(self, schedule: _Schedule) -> None:
        state, now, policy = schedule.state, self.core.now, schedule.content["catch_up"]
        if (first := state.next_run_at) is None or first > now:
            return None
        state.next_run_at, schedule.depth = schedule.cron.after(now), 0
        last = state.last_due_at = schedule.cron.before(now + 1)
        self._save_state(schedule)
        on_time = now - last <= _ON_TIME_US
        if policy == "all" and (first < last or not on_time):
            return self._add_backlog(schedule, first, last)
        fires = on_time or policy == "latest"
        self._record_missed(schedule, first, schedule.cron.before(last) if fires else last)
        going = self.core.firings.going.get(state.name)
        if fires and (state.backlog or (going and going.from_backlog) or not self.core.registry.executing):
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
            # One notice stands for the whole downtime.
            self.core.firings.end(
                Firing(name, due_at, "missed", self.core.now), "missed", detail, notify=count == 1
            )
            due_at = schedule.cron.before(due_at)

    def _busy(self, schedule: _Schedule) -> bool:
        workflow, subject = schedule.content.get("workflow"), schedule.content.get("subject", "")
        going = schedule.state.name in self.core.firings.going
        return bool(going or (workflow and self.core.cache.active_run(subject, workflow)))

    def _fire(self, schedule: _Schedule, due_at: int, from_backlog: bool = False) -> None:
        core, content = self.core, schedule.content
        firing = Firing(schedule.state.name, due_at, "started", core.now, from_backlog=from_backlog)
        if self._busy(schedule):
            return self.core.firings.end(
                firing,
                "skipped",
                f"The last {'run' if content.get('workflow') else 'notebook'} was still going.",
            )
        core.firings.begin(firing, notebook=not content.get("workflow"), depth=schedule.depth)
        if not content.get("workflow"):
            return None
        view = self.view(firing.schedule, due_at)
        try:
            run = core.runs.create(content["workflow"], content["subject"], content["inputs"], schedule=view)
        except HomeError:
            raise
        except AxiomError as error:
            return self.core.firings.end(
                firing, "skipped" if isinstance(error, Conflict) else "failed", str(error)
            )
        firing.run_id, run.start.schedule, run.start.due_at = run.start.id, firing.schedule, due_at
        run.state.depth = schedule.depth
        return None

    def _add_backlog(self, schedule: _Schedule, first: int, last: int) -> None:
        if first > last:
            return
        merged: list[list[int]] = []
        for span in sorted([*schedule.state.backlog, [first, last]]):
            if merged and span[0] <= schedule.cron.after(merged[-1][1]):
                merged[-1][1] = max(merged[-1][1], span[1])
            else:
                merged.append(span)
        schedule.state.backlog = merged
        self._save_state(schedule)

    def _pop_backlog(self, schedule: _Schedule) -> int:
        backlog = schedule.state.backlog
        due_at, last = backlog[0]
        backlog[0][0] = schedule.cron.after(due_at)
        if backlog[0][0] > last:
            del backlog[0]
        self._save_state(schedule)
        return due_at

    def _save_state(self, schedule: _Schedule) -> None:
        self.core.facts.put("schedule_states", schedule.state.name, schedule.state)
