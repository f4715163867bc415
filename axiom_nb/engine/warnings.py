"""Warnings, which are stored with their run and step, or with their firing."""

from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import Firing, digest
from axiom_nb.model.runs import Run
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Outcome


class Warnings(Part):
    def add(self, run: Run, message: str, step_n: int | None = None) -> None:
        self._put({"run": run.start.n, "step_n": step_n}, message)

    def add_once(self, run: Run, topic: Json, message: str, step_n: int | None = None) -> None:
        """Only a run's first warning on a topic is kept, since loops and replays would repeat it."""
        if (note := f"$warned:{digest(topic)}") not in run.memory:
            Control(self.core, run).remember(note, True)
            self.add(run, message, step_n)

    @command
    def warn(self, run: int, message: str) -> None:
        """From a thread that a workflow's function started, which may outlive the function's turn."""
        if (found := self.core.cache[run]).active:
            self.add_once(found, message, message)
        else:
            self.add(found, message)

    def of_attempt(self, run: Run, step_n: int, action: str, outcome: Outcome) -> None:
        for message in outcome.get("warnings", ()):
            self.add(run, message, step_n)
        if "converted" in outcome:
            self.add_once(run, ["output", action], outcome["converted"], step_n)

    def of_firing(self, firing: Firing, outcome: Outcome) -> None:
        for message in outcome.get("warnings", ()):
            self._put({"schedule": firing.schedule, "due_at": firing.due_at}, message)

    def copy(self, old: Run, new: Run, step_numbers: dict[int, int]) -> None:
        """A fork gets the warnings of the steps whose results it reuses."""
        for step_n, message in self.core.reader.read("warnings_of_run", run=old.start.n):
            if step_n in step_numbers:
                self.add(new, message, step_numbers[step_n])

    def _put(self, owner: JsonObject, message: str) -> None:
        n = self.core.next_n()
        self.core.facts.put("warnings", n, owner | {"n": n, "message": message, "recorded_at": self.core.now})
