"""Warns each run and firing whose definition still uses a path from before its project was moved."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.model.definitions import Firing
from axiom_nb.model.runs import Run


class OutsidePaths:
    """The host lists these paths before it loads the core."""

    def __init__(self, batch: Batch, warnings: Warnings) -> None:
        self._warnings = warnings
        # By the kind, name and revision of the definition.
        self.messages: dict[tuple[str, str, int], list[str]] = {}
        for key, message in batch.reader.read("outside_paths"):
            self.messages.setdefault(tuple(key), []).append(message)

    def warn_run(self, run: Run, key: tuple[str, str, int], step_n: int | None = None) -> None:
        for message in self.messages.get(key, ()):
            self._warnings.add_once(run, message, message, step_n)

    def warn_firing(self, firing: Firing, revision: int) -> None:
        self._warnings.of_firing(firing, self.messages.get((firing.kind, firing.schedule, revision), ()))
