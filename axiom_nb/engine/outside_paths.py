"""Warns each run and firing whose definition still uses a path from where its project was."""

from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.definitions import Firing
from axiom_nb.model.runs import Run

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class OutsidePaths(Part):
    """The host lists them before it loads the core."""

    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.warnings: dict[tuple[str, str, int], list[str]] = {}
        for key, warning in core.reader.read("outside_paths"):
            self.warnings.setdefault(tuple(key), []).append(warning)

    def warn_run(self, run: Run, kind: str, name: str, revision: int, step_n: int | None = None) -> None:
        for warning in self.warnings.get((kind, name, revision), ()):
            self.core.warnings.add_once(run, warning, warning, step_n)

    def warn_firing(self, firing: Firing, revision: int) -> None:
        if warnings := self.warnings.get((firing.kind, firing.schedule, revision)):
            self.core.warnings.of_firing(firing, {"warnings": warnings})
