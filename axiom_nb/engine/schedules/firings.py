"""The firings of schedules and sources: which are in progress, their trigger notebooks, and how each ends."""

from collections.abc import Callable

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.job_queue import QueueName
from axiom_nb.engine.dispatch.quarantine import MAX_CRASHES, Crash
from axiom_nb.engine.events.system_events import SystemEvents
from axiom_nb.engine.runs.outside_paths import OutsidePaths
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.signals import Signal
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ScheduleContent, SourceContent
from axiom_nb.model.definitions import Firing, FiringOutcome
from axiom_nb.model.failures import failing_line
from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.protocol.work import Job, Outcome


class Firings:
    def __init__(
        self,
        batch: Batch,
        catalog: Catalog,
        attempts: Attempts,
        system_events: SystemEvents,
        warnings: Warnings,
        outside_paths: OutsidePaths,
    ) -> None:
        self._batch, self._catalog, self._system_events = batch, catalog, system_events
        # `_NotebookWork` below uses these too.
        self.attempts, self.warnings, self.outside_paths = attempts, warnings, outside_paths
        in_progress = [Firing(**row) for row in batch.reader.read("open_firings")]
        # The firings of a backfill whose runs have subjects of their own, by schedule and instant.
        self.parallel = {(each.schedule, each.due_at): each for each in in_progress if each.is_parallel}
        # These three are by the name of the schedule or source, which has at most one other in progress.
        self.active = {each.schedule: each for each in in_progress if not each.is_parallel}
        self.deadlines: dict[str, int] = {}
        self.depths: dict[str, int] = {}
        self._recent: dict[tuple[str, int], Firing] = {}
        # For each kind of firing, the function that adds its own details to a trigger notebook's job.
        self.complete_job: dict[str, Callable[[Job, Firing], None]] = {}
        self.ended: Signal[[Firing]] = Signal()
        attempts.trigger_reported.connect(self._link_notebook)

    def recover(self) -> None:
        for firing in self.active.values():
            if firing.run_id is None:
                attempt = self.attempts.recover(work := _NotebookWork(self, firing))
                if attempt and attempt.started_at is not None:
                    work.began(attempt)

    def next_due(self) -> int | None:
        return min(self.deadlines.values()) if self.deadlines else None

    def fire_due(self) -> None:
        for name in [name for name, deadline in self.deadlines.items() if deadline <= self._batch.now]:
            work = _NotebookWork(self, firing := self.active[name])
            attempt = self.attempts.withdraw(work.queue, work.key, "timed-out")
            assert attempt is not None
            seconds = self.timeout_us(firing, attempt) / SECOND_US
            self.end(firing, "failed", f"The notebook timed out after {seconds:g} s.")
            self._batch.run_deferred()

    def begin(self, firing: Firing, notebook: bool, depth: int = 0) -> None:
        if firing.is_parallel:
            self.parallel[firing.schedule, firing.due_at] = firing
        else:
            self.active[firing.schedule], self.depths[firing.schedule] = firing, depth
        self.save(firing)
        if notebook:
            self.attempts.request(_NotebookWork(self, firing))

    def end(
        self,
        firing: Firing,
        outcome: FiringOutcome,
        detail: str | None = None,
        emit: bool = True,
        depth: int = 0,
    ) -> None:
        """With `emit`, an outcome other than "completed" causes one of the engine's own events."""
        firing.outcome, firing.detail, firing.ended_at = outcome, detail, self._batch.now
        firing.inputs = None
        self.save(firing)
        if firing.is_parallel:
            self.parallel.pop((firing.schedule, firing.due_at), None)
        if self.active.get(firing.schedule) is firing:
            depth = self.depths.pop(firing.schedule, 0)
            del self.active[firing.schedule]
            self.deadlines.pop(firing.schedule, None)
        self.ended.send(firing)
        if outcome != "completed" and emit:
            payload = {"schedule": firing.schedule, "dueAt": to_iso(firing.due_at), "runId": firing.run_id}
            self._system_events.emit(f"axiom.firing.{outcome}", {**payload, "reason": detail}, depth)

    def abandon(self, firing: Firing, detail: str) -> None:
        """Stops its notebook. Nothing went wrong, so no event is emitted."""
        work = _NotebookWork(self, firing)
        self.attempts.withdraw(work.queue, work.key, "cancelled")
        self.end(firing, "skipped", detail, emit=False)

    def find(self, name: str, due_at: int) -> Firing | None:
        active = self.active.get(name)
        if active and active.due_at == due_at:
            return active
        if found := self.parallel.get((name, due_at)) or self._recent.get((name, due_at)):
            return found
        rows = self._batch.reader.read("firing", schedule=name, due_at=due_at)
        return Firing(**rows[0]) if rows else None

    def is_in_progress(self, name: str, due_at: int) -> bool:
        active = self.active.get(name)
        return (name, due_at) in self.parallel or bool(active and active.due_at == due_at)

    def has_succeeded(self, name: str, due_at: int) -> bool:
        """A firing that was asked for ahead of its instant does not count."""
        found = self.find(name, due_at)
        return bool(found and found.outcome == "completed" and found.started_at >= due_at)

    def unused_instant(self, name: str) -> int:
        """Now, or just after now, since a firing is identified by its instant."""
        due_at = self._batch.now
        while self.find(name, due_at):
            due_at += 1
        return due_at

    def timeout_us(self, firing: Firing, attempt: Attempt) -> int:
        return self._catalog[firing.kind].revision(firing.schedule, attempt.revision).timeout_us or 0

    def save(self, firing: Firing) -> None:
        self._recent[key := (firing.schedule, firing.due_at)] = firing
        self._batch.facts.put("firings", key, firing)

    def evict(self) -> None:
        self._recent.clear()

    def _link_notebook(self, attempt: Attempt) -> None:
        assert attempt.schedule is not None and attempt.due_at is not None
        if firing := self.find(attempt.schedule, attempt.due_at):
            firing.notebook = attempt.notebook
            self.save(firing)


class _NotebookWork(Struct):
    """One execution of a trigger notebook. Its cursor makes it safe to run again after a crash."""

    firings: Firings
    firing: Firing
    run_n = input_bytes = priority = 0

    @property
    def queue(self) -> QueueName:
        return self.firing.kind, self.firing.schedule

    @property
    def key(self) -> tuple[str, int]:
        return self.firing.schedule, self.firing.due_at

    def limit_key(self, content: object) -> str:
        return self.firing.schedule

    def job(self, attempt: Attempt, content: ScheduleContent | SourceContent) -> Job:
        name, due_at = attempt.schedule, attempt.due_at = self.key
        self.firings.outside_paths.warn_firing(self.firing, attempt.revision)
        job: Job = {
            "id": attempt.n,
            "kind": self.firing.kind,
            "name": name,
            "revision": attempt.revision,
            "inputs": content.inputs,
            "attempt": 1,
            "idempotency_key": f"{name}:{to_iso(due_at)}",
            "timed": True,
        }
        self.firings.complete_job[self.firing.kind](job, self.firing)
        return job

    def blocked(self, reason: str | None) -> None:
        self.firings.deadlines.pop(self.firing.schedule, None)
        self.firing.detail = reason
        self.firings.save(self.firing)

    def began(self, attempt: Attempt) -> None:
        timeout_us = self.firings.timeout_us(self.firing, attempt)
        self.firings.deadlines[self.firing.schedule] = (attempt.started_at or 0) + timeout_us

    def finished(self, attempt: Attempt, outcome: Outcome) -> None:
        self.firings.warnings.of_firing(self.firing, outcome.get("warnings", ()))
        if error := outcome.get("error"):
            attempt.outcome, attempt.error = "failed", error
            # A source's notebook is not the user's, so its line would tell them nothing.
            line = failing_line(error.get("traceback")) if self.firing.kind == "schedule" else None
            cause = f"{error['type']}: {error['message']}"
            self.firings.end(self.firing, "failed", f"{cause}\n{line}" if line else cause)
        else:
            self.firings.end(self.firing, "completed")

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None:
        self.firings.deadlines.pop(self.firing.schedule, None)
        self.firing.crashes += bool(crash and crash.counts_against(attempt.n))
        self.firings.save(self.firing)
        if self.firing.crashes >= MAX_CRASHES:
            self.firings.end(self.firing, "failed", f"Its process died {MAX_CRASHES} times in a row.")
        else:
            self.firings.attempts.request(self)
