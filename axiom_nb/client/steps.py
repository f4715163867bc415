"""The steps of a run."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsIndex, cast, overload

from axiom_nb.model.errors import Conflict, unknown
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Failure, StepKind, StepStatus
from axiom_nb.model.times import to_datetime
from axiom_nb.services import Services
from axiom_nb.services.runs import StoredStep
from axiom_nb.values import File


class StepRecord:
    """A step as it was when it was read."""

    def __init__(self, services: Services, stored: StoredStep, run: RunStart) -> None:
        self._services, self._run = services, run
        self._row = row = stored.row
        self.name: str = row.name
        self.title: str = row.title
        self.kind: StepKind = row.kind
        self.status: StepStatus = row.status
        self.attempt: int = row.attempt
        self.error: Failure | None = row.error
        self.started_at: datetime = to_datetime(row.started_at)
        self.ended_at: datetime | None = None if row.ended_at is None else to_datetime(row.ended_at)
        # The ids of the runs whose result it has: from the cache, or as a step that a fork reuses.
        self.cached_from: str | None = row.spec.cached_from if row.kind == "action" else None
        self.reused_from: str | None = row.spec and row.spec.reused_from
        self.cached: bool = self.cached_from is not None
        # These four describe the last attempt. While it runs, they show how far it has got.
        self.log: str = stored.log
        self.cell: int | None = stored.cell
        self.progress: tuple[float, ...] | None = stored.progress
        self.notebook: Path | None = stored.notebook

    @cached_property
    def input(self) -> Any:
        return self._services.values.decode_each(self._row.input)

    @cached_property
    def output(self) -> Any:
        try:
            return self._services.values.decode(self._row.output)
        except Conflict:  # This process may not load objects, but the rest of a dict can be read.
            return self._services.values.decode_each(self._row.output)

    @property
    def waiting_for(self) -> str | None:
        """Why the step has not begun, if it is queued now."""
        delays = self._services.runs.delays(self._run.id) if self.ended_at is None else []
        return next((reason for step_n, reason in delays if step_n == self._row.n), None)

    @cached_property
    def report(self) -> File | None:
        """The HTML file, if the step made a report."""
        made = self._row.spec.report if self.kind == "action" else None
        return cast(File, self._services.values.decode(made["file"])) if made else None

    @cached_property
    def warnings(self) -> list[str]:
        warnings = self._services.runs.warnings(self._row.run)
        return [message for step_n, message in warnings if step_n == self._row.n]

    def debug(self) -> Any:
        """Calls its Python action here with the recorded inputs, so `breakpoint()` and `%debug` work."""
        return self._services.direct_calls.debug(self._run, self._row)

    def variables(self) -> dict[str, Any]:
        """The variables of the step's notebook from before the cell that failed."""
        return self._services.notebook_steps.variables(self._run, self._row)

    def __repr__(self) -> str:
        return f"<Step {self.name!r} {self.status}>"


class Steps(list[StepRecord]):
    """A run's steps, in the order they began. A name finds the latest step that has it."""

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> StepRecord: ...
    @overload
    def __getitem__(self, key: slice) -> list[StepRecord]: ...
    def __getitem__(self, key: SupportsIndex | slice | str) -> StepRecord | list[StepRecord]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for step in reversed(self):
            if step.name == key:
                return step
        raise unknown("step", key, [step.name for step in self], "run.steps lists the run's steps.")

    def __contains__(self, key: object) -> bool:
        return any(key is step or key == step.name for step in self)
