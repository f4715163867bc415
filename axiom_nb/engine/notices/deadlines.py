"""When a schedule with `expect_within` is late. A success meets its own instant and all earlier ones."""

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.cron import Cron, stored_cron
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.engine.signals import Signal
from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.definitions import Definition, Firing
from axiom_nb.protocol.notices import DismissLateness

# After a long downtime, only this many of the late instants are named.
_INSTANTS_NAMED = 100


class _Deadline(Struct):
    schedule: str
    # The oldest instant that no success has met, and the time from which that makes the schedule late.
    due_at: int
    late_at: int
    # The oldest such instant that no notice has heard of.
    untold_due_at: int


class Deadlines:
    def __init__(
        self, batch: Batch, schedules: Definitions[ScheduleContent], firings: Firings, workers: Workers
    ) -> None:
        self._batch, self._schedules, self._workers = batch, schedules, workers
        self._deadlines = {
            row["schedule"]: _Deadline(**row) for row in batch.reader.read("schedule_deadlines")
        }
        # Is sent a schedule's name, and the instants for which it has become late.
        self.passed: Signal[[str, list[int]]] = Signal()
        schedules.changed.connect(self._schedule_changed)
        firings.ended.connect(self._firing_ended)

    def next_due(self) -> int | None:
        if not (self._deadlines and self._workers.executing):
            return None
        return min(each.untold_due_at + each.late_at - each.due_at for each in self._deadlines.values())

    def fire_due(self) -> None:
        for name, deadline in self._deadlines.items() if self._workers.executing else ():
            last_late = self._batch.now - (deadline.late_at - deadline.due_at)
            if deadline.untold_due_at <= last_late:
                cron, instants = self._cron(name), [deadline.untold_due_at]
                while len(instants) < _INSTANTS_NAMED and (due_at := cron.after(instants[-1])) <= last_late:
                    instants.append(due_at)
                self._set(name, deadline.due_at, cron.after(last_late))
                self.passed.send(name, instants)

    def dismiss(self, command: DismissLateness) -> None:
        if (deadline := self._deadlines.get(command.schedule)) and deadline.due_at == command.due_at:
            self._meet(deadline, self._batch.now - (deadline.late_at - deadline.due_at))

    def _firing_ended(self, firing: Firing) -> None:
        if firing.outcome == "completed" and (deadline := self._deadlines.get(firing.schedule)):
            self._meet(deadline, min(firing.due_at, firing.started_at))  # It may have been fired early.

    def _meet(self, deadline: _Deadline, until: int) -> None:
        if until >= deadline.due_at:
            self._set(deadline.schedule, self._cron(deadline.schedule).after(until), deadline.untold_due_at)

    def _schedule_changed(self, schedule: Definition) -> None:
        name, now, old = schedule.name, self._batch.now, self._deadlines.get(schedule.name)
        if schedule.paused or schedule.removed_n or not self._schedules.newest[name].expect_within_us:
            if self._deadlines.pop(name, None):
                self._batch.facts.delete("schedule_deadlines", name, schedule=name)
            return
        # Defining it again forgives no instant that has passed. Those to come follow the new cron line.
        instants = (old.due_at, old.untold_due_at) if old else (now + 1, now + 1)
        self._set(name, *(at if at <= now else self._cron(name).after(now) for at in instants))

    def _cron(self, name: str) -> Cron:
        content = self._schedules.newest[name]
        return stored_cron(content.cron, content.timezone)

    def _set(self, name: str, due_at: int, untold_due_at: int) -> None:
        late_at = due_at + (self._schedules.newest[name].expect_within_us or 0)
        deadline = self._deadlines[name] = _Deadline(name, due_at, late_at, max(due_at, untold_due_at))
        self._batch.facts.put("schedule_deadlines", name, deadline)
