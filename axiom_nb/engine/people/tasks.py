"""Opens, escalates and ends tasks, and keeps the timers of their deadlines."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.system_events import SystemEvents
from axiom_nb.engine.people.outbox import Outbox
from axiom_nb.engine.people.records import TaskRecords, candidates
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.timers import Timers
from axiom_nb.engine.signals import Signal
from axiom_nb.model.runs import Run, Task, TaskStatus
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.steps import Step
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.casehub import routing_of


class Tasks:
    def __init__(
        self,
        batch: Batch,
        records: TaskRecords,
        outbox: Outbox,
        steps: Steps,
        timers: Timers,
        system_events: SystemEvents,
    ) -> None:
        self._batch, self._records, self._outbox = batch, records, outbox
        self._steps, self._timers, self._system_events = steps, timers, system_events
        self.opened: Signal[[Run, Task]] = Signal()
        self.escalated: Signal[[Run, Task]] = Signal()
        self.ended: Signal[[Run, Task]] = Signal()

    def open(self, run: Run, step: Step, spec: TaskSpec, shown: Json, gate: JsonObject | None = None) -> None:
        batch = self._batch
        task = Task(
            batch.next_n(), batch.new_id(), step.run, step.n, spec.title, shown, batch.now,
            description=spec.description, body=spec.body, form=spec.form, outcomes=spec.outcomes or [],
            priority=spec.priority, groups=spec.groups or [], users=spec.users or [],
            excluded=spec.excluded or [], quorum=spec.quorum, gate=gate,
        )  # fmt: skip
        if spec.timeout_us is not None:
            task.due_at = batch.now + spec.timeout_us
        if spec.delivery == "cloudevents":
            task.status, task.routing = "delegated", routing_of(spec)
            for _ in range(task.quorum["of"] if task.quorum else 1):
                self._outbox.issue(run, task)
        elif spec.claim_timeout_us is not None:
            task.claim_due_at, task.escalate_to = batch.now + spec.claim_timeout_us, spec.escalate_to
        self._records.keep(run, task)
        self.set_timer(run, task)
        self._records.save(task)
        self._emit(run, task, "opened")
        self.opened.send(run, task)

    def escalate(self, run: Run, task: Task) -> None:
        """Nobody claimed the task in time. The caller announces this if the task stays open."""
        if task.escalate_to:
            task.groups, task.users = task.escalate_to["groups"], task.escalate_to["users"]
        task.claim_due_at = None
        detail = f"It is now for {candidates(task)}." if task.escalate_to else None
        self._records.add_history(task, "escalated", None, detail)
        self.set_timer(run, task)

    def announce_escalation(self, run: Run, task: Task) -> None:
        self._emit(run, task, "escalated")
        self.escalated.send(run, task)

    def end(self, run: Run, task: Task, status: TaskStatus, by: str | None = None) -> None:
        del run.tasks[task.step]
        task.status, task.ended_at = status, self._batch.now
        self._records.add_history(task, status, by, task.reason)
        if step := run.steps.get(task.step):
            self._timers.clear(step)
        if task.items:
            self._outbox.withdraw(run, task)
        if status == "expired":
            self._emit(run, task, "expired")
        self.ended.send(run, task)

    def set_timer(self, run: Run, task: Task) -> None:
        """Sets the step's timer to the task's nearest deadline."""
        step = run.steps[task.step]
        deadlines = (task.due_at, task.claim_due_at if task.status == "open" else None)
        if (due_at := min((at for at in deadlines if at is not None), default=None)) is not None:
            self._timers.set(step, due_at)
        elif step.due_at is not None:
            self._timers.clear(step)
            self._steps.save(step)

    def _emit(self, run: Run, task: Task, what: str) -> None:
        details = {
            "taskId": task.id,
            "taskTitle": task.title,
            "taskKind": task.kind,
            "groups": task.groups,
            "users": task.users,
            "excluded": task.excluded,
            "priority": task.priority,
            "dueAt": task.due_at and to_iso(task.due_at),
        }
        self._system_events.emit_about(run, f"axiom.task.{what}", details, is_timed=what != "opened")
