"""The contract between the engine and a decider, which says what a run does next."""

from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from axiom_nb.model.limits import Limits
from axiom_nb.model.specs import StepSpec
from axiom_nb.model.steps import Failure, Step
from axiom_nb.model.values import Json, JsonObject

BranchStatus = Literal["running", "waiting", "blocked", "arrived", "completed", "cancelled", "failed"]


class Branch(Struct):
    """A row of the `branches` view. The decider chooses `id`, which is unique within the run."""

    run: int
    id: str
    split: str
    edge: str
    node: str
    parent: str | None
    status: BranchStatus


class RunControl(Protocol):
    """How a decider reads and changes one run. It must never mutate a value that it reads or passes in."""

    @property
    def n(self) -> int: ...

    @property
    def ref(self) -> str:
        """The ref of the run's subject."""

    @property
    def limits(self) -> Limits: ...

    @property
    def context(self) -> JsonObject: ...

    @property
    def memory(self) -> Mapping[str, Json]:
        """The decider's durable notes. They are deleted when the run ends, unless it fails."""

    @property
    def open_steps(self) -> Mapping[int, Step]: ...

    def open(self, name: str, title: str, spec: StepSpec, input: Json = None, place: Json = None) -> Step:
        """Opens a step. `step_ended` is called for it later, and never during this call."""

    def mark(
        self, name: str, title: str, output: Json = None, error: Failure | None = None, place: Json = None
    ) -> None:
        """Records a step that has already completed, or failed with `error`. `step_ended` is not called."""

    def close(self, step: Step, output: Json = None, error: Failure | None = None) -> None:
        """Completes an open group step, or fails it with `error`. `step_ended` is not called."""

    def cancel(self, step: Step) -> None:
        """Cancels a step. `step_ended` is not called, even if the step has just ended by itself."""

    def merge(self, values: JsonObject) -> None:
        """Writes keys into the context, or raises `LimitExceeded` and writes none of them."""

    def remember(self, key: str, value: Json) -> None:
        """Stores one note in `memory`. A value of None deletes the note."""

    def report(self, branch: Branch) -> None:
        """Writes a row of the `branches` view."""

    def complete(self) -> None:
        """Ends the run. Like `fail`, it cancels the open steps."""

    def fail(self, reason: str) -> None: ...


class Decider(Protocol):
    """Serves all the runs of one revision. An exception in a call fails that run with its message."""

    def inputs(self, given: JsonObject) -> JsonObject:
        """The values to add to a new run's context, which is `given`. Raises `InvalidInput` to refuse it."""

    def begin(self, run: RunControl) -> None: ...

    def step_ended(self, run: RunControl, step: Step) -> None:
        """The step has completed, timed out, or failed with no retries left."""

    def run_ending(self, run: RunControl) -> None:
        """The run is ending, for whatever reason. Its open steps are cancelled after this call."""

    def retry(self, run: RunControl, unfinished: list[Step]) -> None:
        """Resumes a failed run. `unfinished` holds the steps that the failure cancelled."""

    def context_for(self, run: RunControl, step: Step) -> Mapping[str, Json]:
        """What `context` means in the `match` expressions of an open wait."""
