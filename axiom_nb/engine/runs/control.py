"""How a decider changes one run. `RunControl` in `model/deciding.py` says what each method means."""

from collections.abc import Callable

import orjson
from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.model.deciding import Branch
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import Run, RunStatus
from axiom_nb.model.specs import StepSpec
from axiom_nb.model.steps import Failure, Step
from axiom_nb.model.values import Json, JsonObject, checked_size


class Control(Struct):
    run: Run
    limits: Limits
    _batch: Batch
    _changes: RunChanges
    _steps: Steps
    _end_run: Callable[[Run, RunStatus, str | None], None]

    @property
    def n(self) -> int:
        return self.run.start.n

    @property
    def ref(self) -> str:
        return self.run.start.subject

    @property
    def context(self) -> JsonObject:
        return self.run.context

    @property
    def memory(self) -> dict[str, Json]:
        return self.run.memory

    @property
    def open_steps(self) -> dict[int, Step]:
        return self.run.steps

    def open(self, name: str, title: str, spec: StepSpec, input: Json = None, place: Json = None) -> Step:
        return self._steps.open(self.run, name, title, spec, input, place)

    def mark(
        self, name: str, title: str, output: Json = None, error: Failure | None = None, place: Json = None
    ) -> None:
        self._steps.mark(self.run, name, title, output, error, place)

    def close(self, step: Step, output: Json = None, error: Failure | None = None) -> None:
        self._steps.withdraw(self.run, step, "failed" if error else "completed", output, error)

    def cancel(self, step: Step) -> None:
        self._steps.withdraw(self.run, step, "cancelled")

    def merge(self, values: JsonObject) -> None:
        if not values:
            return
        run, limits = self.run, self.limits
        replaced = {key: run.context[key] for key in values if key in run.context}
        size = run.context_bytes + checked_size(values, "The run's context", limits, "context_bytes") - 1
        if replaced:
            size -= len(orjson.dumps(replaced)) - 1
        if size > limits.context_bytes:
            raise limits.exceeded("context_bytes", f"The run's context would be {size:,} bytes")
        run.context.update(values)
        run.context_bytes = size
        self._changes.context_changed(run, values)

    def replace_context(self, context: JsonObject) -> None:
        self.run.context_bytes = checked_size(context, "The run's context", self.limits, "context_bytes")
        self.run.context = context
        self._changes.context_changed(self.run)

    def remember(self, key: str, value: Json) -> None:
        self._changes.remember(self.run, key, value)

    def report(self, branch: Branch) -> None:
        self._batch.facts.put("branches", (branch.run, branch.id), branch)

    def complete(self) -> None:
        self._end_run(self.run, "completed", None)

    def fail(self, reason: str) -> None:
        self._end_run(self.run, "failed", reason)
