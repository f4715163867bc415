"""Cron schedules: which instants fire, which are skipped or missed, and how each firing ends."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from axiom_nb.engine.attempts import MAX_CRASHES, OpenAttempts
from axiom_nb.engine.cron import Cron
from axiom_nb.engine.part import Part, command
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.definitions import Definition, Firing, FiringOutcome, ScheduleState
from axiom_nb.model.errors import AxiomError, Conflict, HomeError
from axiom_nb.model.runs import Run
from axiom_nb.model.times import SECOND_US, to_datetime, to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import Job, Outcome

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
    going: Firing | None = None
    # When the trigger notebook that is going times out.
    deadline: int | None = None

    def view(self, due_at: int) -> JsonObject:
        date = to_datetime(due_at).astimezone(self.cron.zone).date()
        return {"name": self.state.name, "dueAt": to_iso(due_at), "date": date.isoformat()}


class Schedules(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._schedules: dict[str, _Schedule] = {}
        self._recent: dict[tuple[str, int], Firing] = {}
        for row in core.reader.read("schedule_states"):
            definition = core.catalog.get("schedule", row["name"])
            assert definition is not None
            self._schedules[row["name"]] = self._schedule(definition, ScheduleState(**row))

    def recover(self, open_attempts: OpenAttempts) -> None:
        for row in self.core.reader.read("open_firings"):
            schedule = self._schedules[row["schedule"]]
            firing = schedule.going = Firing(**row)
            if firing.run_id is None:
                work = _FiringWork(self, schedule, firing)
                self.core.attempts.request(work, attempt := open_attempts.get(work.key))
                if attempt and attempt.started_at is not None:
                    work.began(attempt)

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
        times = [s.deadline for s in self._schedules.values()]
        if self.core.roster.executing:
            times += [s.state.next_run_at for s in self._schedules.values()]
        return min((time for time in times if time is not None), default=None)

    def fire_due(self) -> None:
        for schedule in self._schedules.values():
            if schedule.deadline is not None and schedule.deadline <= self.core.now:
                self._time_out(schedule)
            if self.core.roster.executing:
                self._take_due(schedule)
            self.core.catch_up()

    def fire_backlogs(self) -> None:
        for schedule in self._schedules.values() if self.core.roster.executing else ():
            while schedule.state.backlog and not self._busy(schedule):
                due_at = self._pop_backlog(schedule)
                earlier = self._find(schedule.state.name, due_at)
                if not (earlier and earlier.outcome == "completed"):
                    self._fire(schedule, due_at, from_backlog=True)
                    self.core.catch_up()

    @command
    def backfill(self, name: str, start: int, end: int) -> None:
        schedule = self._schedules[self.core.catalog.require("schedule", name).name]
        self._take_due(schedule)
        self._add_backlog(schedule, schedule.cron.after(start - 1), min(end, self.core.now))

    @command
    def fire(self, name: str) -> None:
        schedule, due_at = self._schedules[self.core.catalog.require("schedule", name).name], self.core.now
        self._take_due(schedule)
        while self._find(schedule.state.name, due_at):
            due_at += 1
        # Not merged with a range, which would pass over an instant that the cron line does not have.
        if [due_at, due_at] not in schedule.state.backlog:
            schedule.state.backlog.append([due_at, due_at])
        self._save_state(schedule)

    def run_ended(self, run: Run) -> None:
        start, state = run.start, run.state
        assert start.schedule is not None and start.due_at is not None
        if (firing := self._find(start.schedule, start.due_at)) and firing.run_id == start.id:
            if state.status == "completed":
                self.end(firing, "completed")
            else:
                self.end(firing, "failed", state.failure_reason or f"The run was {state.status}.")

    def link_notebook(self, attempt: Attempt) -> None:
        assert attempt.schedule is not None and attempt.due_at is not None
        if firing := self._find(attempt.schedule, attempt.due_at):
            firing.notebook = attempt.notebook
            self.save(firing)

    def end(
        self, firing: Firing, outcome: FiringOutcome, detail: str | None = None, notify: bool = True
    ) -> None:
        firing.outcome, firing.detail, firing.ended_at = outcome, detail, self.core.now
        self.save(firing)
        if (schedule := self._schedules[firing.schedule]).going is firing:
            schedule.going = schedule.deadline = None
        if outcome != "completed" and notify:
            payload = {"schedule": firing.schedule, "dueAt": to_iso(firing.due_at), "runId": firing.run_id}
            self.core.routing.notify(f"axiom.firing.{outcome}", {**payload, "reason": detail})

    def save(self, firing: Firing) -> None:
        self._recent[key := (firing.schedule, firing.due_at)] = firing
        self.core.facts.put("firings", key, firing)

    def shed(self) -> None:
        self._recent.clear()

    def _schedule(self, definition: Definition, state: ScheduleState) -> _Schedule:
        content = self.core.catalog.content(definition)
        return _Schedule(definition, content, state, Cron(content["cron"], content["timezone"]))

    def _take_due(self, schedule: _Schedule) -> None:
        state, now, policy = schedule.state, self.core.now, schedule.content["catch_up"]
        if (first := state.next_run_at) is None or first > now:
            return None
        state.next_run_at = schedule.cron.after(now)
        last = state.last_due_at = schedule.cron.before(now + 1)
        self._save_state(schedule)
        on_time = now - last <= _ON_TIME_US
        if policy == "all" and (first < last or not on_time):
            return self._add_backlog(schedule, first, last)
        fires = on_time or policy == "latest"
        self._record_missed(schedule, first, schedule.cron.before(last) if fires else last)
        if fires and (
            state.backlog
            or (schedule.going and schedule.going.from_backlog)
            or not self.core.roster.executing
        ):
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
            self.end(Firing(name, due_at, "missed", self.core.now), "missed", detail, notify=count == 1)
            due_at = schedule.cron.before(due_at)

    def _busy(self, schedule: _Schedule) -> bool:
        workflow, subject = schedule.content.get("workflow"), schedule.content.get("subject", "")
        return bool(schedule.going or (workflow and self.core.cache.active_run(subject, workflow)))

    def _fire(self, schedule: _Schedule, due_at: int, from_backlog: bool = False) -> None:
        core, content = self.core, schedule.content
        firing = Firing(schedule.state.name, due_at, "started", core.now, from_backlog=from_backlog)
        if self._busy(schedule):
            return self.end(
                firing,
                "skipped",
                f"The last {'run' if content.get('workflow') else 'notebook'} was still going.",
            )
        schedule.going = firing
        self.save(firing)
        if not content.get("workflow"):
            return core.attempts.request(_FiringWork(self, schedule, firing))
        try:
            run = core.runs.create(
                content["workflow"], content["subject"], content["inputs"], schedule=schedule.view(due_at)
            )
        except HomeError:
            raise
        except AxiomError as error:
            return self.end(firing, "skipped" if isinstance(error, Conflict) else "failed", str(error))
        firing.run_id, run.start.schedule, run.start.due_at = run.start.id, firing.schedule, due_at
        return None

    def _time_out(self, schedule: _Schedule) -> None:
        firing = schedule.going
        assert firing is not None
        self.core.attempts.withdraw(
            ("schedule", firing.schedule), (firing.schedule, firing.due_at), "timed-out"
        )
        seconds = schedule.content.get("timeout_us", 0) / SECOND_US
        self.end(firing, "failed", f"The notebook timed out after {seconds:g} s.")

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

    def _find(self, name: str, due_at: int) -> Firing | None:
        going = self._schedules[name].going
        if found := going if going and going.due_at == due_at else self._recent.get((name, due_at)):
            return found
        return next(
            (Firing(**row) for row in self.core.reader.read("firing", schedule=name, due_at=due_at)), None
        )

    def _save_state(self, schedule: _Schedule) -> None:
        self.core.facts.put("schedule_states", schedule.state.name, schedule.state)


@dataclass
class _FiringWork:
    """One execution of a trigger notebook. Its cursor makes it safe to run again after a crash."""

    schedules: Schedules
    schedule: _Schedule
    firing: Firing
    run_n = 0

    @property
    def lane(self) -> tuple[str, str]:
        return "schedule", self.firing.schedule

    @property
    def key(self) -> tuple[str, int]:
        return self.firing.schedule, self.firing.due_at

    def job(self, attempt: Attempt, content: JsonObject) -> Job:
        name, due_at = attempt.schedule, attempt.due_at = self.key
        return {
            "id": attempt.n,
            "kind": "schedule",
            "name": name,
            "revision": attempt.revision,
            "inputs": content["inputs"],
            "attempt": 1,
            "idempotency_key": f"{name}:{to_iso(due_at)}",
            "timed": True,
            "schedule": self.schedule.view(due_at),
        }

    def blocked(self, reason: str | None) -> None:
        self.firing.detail = reason
        self.schedules.save(self.firing)

    def began(self, attempt: Attempt) -> None:
        content = self.schedules.core.catalog.revision("schedule", self.firing.schedule, attempt.revision)
        self.schedule.deadline = (attempt.started_at or 0) + content.get("timeout_us", 0)

    def finished(self, attempt: Attempt, outcome: Outcome) -> None:
        if error := outcome.get("error"):
            attempt.outcome, attempt.error = "failed", error
            self.schedules.end(self.firing, "failed", f"{error['type']}: {error['message']}")
        else:
            self.schedules.end(self.firing, "completed")

    def lost(self, attempt: Attempt, begun: bool) -> None:
        self.schedule.deadline = None
        self.firing.crashes += attempt.outcome == "crashed"
        self.schedules.save(self.firing)
        if self.firing.crashes >= MAX_CRASHES:
            self.schedules.end(self.firing, "failed", f"Its process died {MAX_CRASHES} times in a row.")
        else:
            self.schedules.core.attempts.request(self)
