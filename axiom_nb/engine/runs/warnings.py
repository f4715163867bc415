"""Warnings, which are stored with their run and step, or with their firing."""

from collections.abc import Iterable

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.model.definitions import Firing, digest
from axiom_nb.model.runs import Run
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.from_workers import WarnRun
from axiom_nb.protocol.work import Outcome


class Warnings:
    def __init__(self, batch: Batch, cache: RunCache, changes: RunChanges) -> None:
        self._batch, self._cache, self._changes = batch, cache, changes

    def add(self, run: Run, message: str, step_n: int | None = None) -> None:
        self._put({"run": run.start.n, "step_n": step_n}, message)

    def add_once(self, run: Run, topic: str | list[str], message: str, step_n: int | None = None) -> None:
        """Keeps only a run's first warning on each topic, since loops and replays would repeat it."""
        if (note := f"$warned:{digest(topic)}") not in run.memory:
            self._changes.remember(run, note, True)
            self.add(run, message, step_n)

    def warn_run(self, command: WarnRun) -> None:
        if (run := self._cache[command.run]).active:
            self.add_once(run, command.message, command.message)
        else:
            self.add(run, command.message)

    def of_attempt(self, run: Run, step_n: int, action: str, outcome: Outcome) -> None:
        for message in outcome.get("warnings", ()):
            self.add(run, message, step_n)
        if "converted" in outcome:
            self.add_once(run, ["output", action], outcome["converted"], step_n)

    def of_firing(self, firing: Firing, messages: Iterable[str]) -> None:
        for message in messages:
            self._put({"schedule": firing.schedule, "due_at": firing.due_at}, message)

    def copy(self, old: Run, new: Run, step_numbers: dict[int, int]) -> None:
        """Gives a fork the warnings of the steps whose results it reuses."""
        for step_n, messages in self.by_step(old).items():
            for message in messages if step_n in step_numbers else ():
                self.add(new, message, step_numbers[step_n])

    def by_step(self, run: Run) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for step_n, message in self._batch.reader.read("warnings_of_run", run=run.start.n):
            found.setdefault(step_n, []).append(message)
        return found

    def _put(self, owner: JsonObject, message: str) -> None:
        n, now = self._batch.next_n(), self._batch.now
        self._batch.facts.put("warnings", n, owner | {"n": n, "message": message, "recorded_at": now})
