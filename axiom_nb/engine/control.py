"""The handle through which a decider moves one run. `model.deciding.RunControl` says what each call means."""

from typing import TYPE_CHECKING

import orjson

from axiom_nb.model.deciding import Branch
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Failure, Step, StepKind, StepSpec
from axiom_nb.model.values import Json, JsonObject, checked_size

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Control:
    __slots__ = ("_core", "run")

    def __init__(self, core: "Core", run: Run) -> None:
        self._core = core
        self.run = run

    @property
    def n(self) -> int:
        return self.run.start.n

    @property
    def ref(self) -> str:
        return self.run.start.subject

    @property
    def limits(self) -> Limits:
        return self._core.limits

    @property
    def context(self) -> JsonObject:
        return self.run.context

    @property
    def memory(self) -> dict[str, Json]:
        return self.run.memory

    @property
    def open_steps(self) -> dict[int, Step]:
        return self.run.steps

    def open(
        self, kind: StepKind, name: str, title: str, spec: StepSpec, input: Json = None, place: Json = None
    ) -> Step:
        return self._core.steps.open(self.run, kind, name, title, spec, input, place)

    def mark(
        self, name: str, title: str, output: Json = None, error: Failure | None = None, place: Json = None
    ) -> None:
        self._core.steps.mark(self.run, name, title, output, error, place)

    def close(self, step: Step, output: Json = None, error: Failure | None = None) -> None:
        self._core.steps.withdraw(self.run, step, "failed" if error else "completed", output, error)

    def cancel(self, step: Step) -> None:
        self._core.steps.withdraw(self.run, step, "cancelled")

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
        self._core.runs.context_changed(run, values)

    def replace_context(self, context: JsonObject) -> None:
        self.run.context_bytes = checked_size(context, "The run's context", self.limits, "context_bytes")
        self.run.context = context
        self._core.runs.context_changed(self.run, None)

    def remember(self, key: str, value: Json) -> None:
        if value is not None:
            self.run.memory[key] = value
            self._core.facts.put("memory", (self.n, key), {"run": self.n, "key": key, "value": value})
        elif self.run.memory.pop(key, None) is not None:
            self._core.facts.delete("memory", (self.n, key), run=self.n, key=key)

    def report(self, branch: Branch) -> None:
        self._core.facts.put("branches", (branch.run, branch.id), branch)

    def complete(self) -> None:
        self._core.runs.end(self.run, "completed")

    def fail(self, reason: str) -> None:
        self._core.runs.end(self.run, "failed", reason)
