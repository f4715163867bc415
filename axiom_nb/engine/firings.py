"""The firings of schedules and sources: which are going, their trigger notebooks, and how each ends."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from axiom_nb.engine.lanes import OpenAttempts
from axiom_nb.engine.part import Part
from axiom_nb.engine.quarantine import MAX_CRASHES, Crash
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.definitions import Firing, FiringOutcome
from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Firings(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # Both by the name of the schedule or source, which has one firing going at most.
        self.going = {row["schedule"]: Firing(**row) for row in core.reader.read("open_firings")}
        self.deadlines: dict[str, int] = {}
        self.depths: dict[str, int] = {}
        self._recent: dict[tuple[str, int], Firing] = {}

    def recover(self, open_attempts: OpenAttempts) -> None:
        for firing in self.going.values():
            if firing.run_id is None:
                work = _NotebookWork(self, firing)
                self.core.attempts.request(work, attempt := open_attempts.get(work.key))
                if attempt and attempt.started_at is not None:
                    work.began(attempt)

    def next_due(self) -> int | None:
        return min(self.deadlines.values(), default=None)

    def fire_due(self) -> None:
        for name in [name for name, deadline in self.deadlines.items() if deadline <= self.core.now]:
            work = _NotebookWork(self, firing := self.going[name])
            attempt = self.core.attempts.withdraw(work.lane, work.key, "timed-out")
            assert attempt is not None
            seconds = work.timeout_us(attempt) / SECOND_US
            self.end(firing, "failed", f"The notebook timed out after {seconds:g} s.")
            self.core.catch_up()

    def begin(self, firing: Firing, notebook: bool, depth: int = 0) -> None:
        self.going[firing.schedule], self.depths[firing.schedule] = firing, depth
        self.save(firing)
        if notebook:
            self.core.attempts.request(_NotebookWork(self, firing))

    def end(
        self, firing: Firing, outcome: FiringOutcome, detail: str | None = None, notify: bool = True
    ) -> None:
        firing.outcome, firing.detail, firing.ended_at = outcome, detail, self.core.now
        self.save(firing)
        depth = 0
        if self.going.get(firing.schedule) is firing:
            depth = self.depths.pop(firing.schedule, 0)
            del self.going[firing.schedule]
            self.deadlines.pop(firing.schedule, None)
        if firing.kind == "source":
            self.core.sources.poll_ended(firing)
        if outcome != "completed" and notify:
            payload = {"schedule": firing.schedule, "dueAt": to_iso(firing.due_at), "runId": firing.run_id}
            self.core.routing.notify(f"axiom.firing.{outcome}", {**payload, "reason": detail}, depth)

    def abandon(self, firing: Firing, detail: str) -> None:
        """Stops its notebook. Nothing went wrong, so nobody is told."""
        work = _NotebookWork(self, firing)
        self.core.attempts.withdraw(work.lane, work.key, "cancelled")
        self.end(firing, "skipped", detail, notify=False)

    def link_notebook(self, attempt: Attempt) -> None:
        assert attempt.schedule is not None and attempt.due_at is not None
        if firing := self.find(attempt.schedule, attempt.due_at):
            firing.notebook = attempt.notebook
            self.save(firing)

    def find(self, name: str, due_at: int) -> Firing | None:
        going = self.going.get(name)
        if found := going if going and going.due_at == due_at else self._recent.get((name, due_at)):
            return found
        return next(
            (Firing(**row) for row in self.core.reader.read("firing", schedule=name, due_at=due_at)), None
        )

    def unused_instant(self, name: str) -> int:
        """Now, or just after, since a firing is known by its instant."""
        due_at = self.core.now
        while self.find(name, due_at):
            due_at += 1
        return due_at

    def save(self, firing: Firing) -> None:
        self._recent[key := (firing.schedule, firing.due_at)] = firing
        self.core.facts.put("firings", key, firing)

    def evict(self) -> None:
        self._recent.clear()


@dataclass
class _NotebookWork:
    """One execution of a trigger notebook. Its cursor makes it safe to run again after a crash."""

    firings: Firings
    firing: Firing
    run_n = input_bytes = 0

    @property
    def lane(self) -> tuple[str, str]:
        return self.firing.kind, self.firing.schedule

    @property
    def key(self) -> tuple[str, int]:
        return self.firing.schedule, self.firing.due_at

    def job(self, attempt: Attempt, content: JsonObject) -> Job:
        core, kind = self.firings.core, self.firing.kind
        name, due_at = attempt.schedule, attempt.due_at = self.key
        core.outside_paths.warn_firing(self.firing, attempt.revision)
        job: Job = {
            "id": attempt.n,
            "kind": kind,
            "name": name,
            "revision": attempt.revision,
            "inputs": core.sources.inputs(name) if kind == "source" else content["inputs"],
            "attempt": 1,
            "idempotency_key": f"{name}:{to_iso(due_at)}",
            "timed": True,
        }
        if kind == "schedule":
            job["schedule"] = core.schedules.view(name, due_at)
            job["depth"] = self.firings.depths.get(name, 0)
        else:
            job["moves"] = core.cursors.cursor(name)["moves"]
        return job

    def timeout_us(self, attempt: Attempt) -> int:
        content = self.firings.core.catalog.revision(self.firing.kind, self.firing.schedule, attempt.revision)
        return int(content.get("timeout_us", 0))

    def blocked(self, reason: str | None) -> None:
        self.firings.deadlines.pop(self.firing.schedule, None)
        self.firing.detail = reason
        self.firings.save(self.firing)

    def began(self, attempt: Attempt) -> None:
        self.firings.deadlines[self.firing.schedule] = (attempt.started_at or 0) + self.timeout_us(attempt)

    def finished(self, attempt: Attempt, outcome: Outcome) -> None:
        self.firings.core.warnings.of_firing(self.firing, outcome)
        if error := outcome.get("error"):
            attempt.outcome, attempt.error = "failed", error
            self.firings.end(self.firing, "failed", f"{error['type']}: {error['message']}")
        else:
            self.firings.end(self.firing, "completed")

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None:
        self.firings.deadlines.pop(self.firing.schedule, None)
        self.firing.crashes += bool(crash and crash.counts_against(attempt.n))
        self.firings.save(self.firing)
        if self.firing.crashes >= MAX_CRASHES:
            self.firings.end(self.firing, "failed", f"Its process died {MAX_CRASHES} times in a row.")
        else:
            self.firings.core.attempts.request(self)
