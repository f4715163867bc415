"""The contract between the step layer and a decider, which says what a run does next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from axiom_nb.model.limits import Limits
from axiom_nb.model.steps import Failure, Step, StepKind, StepSpec
from axiom_nb.model.values import Json, JsonObject

BranchStatus = Literal["running", "waiting", "blocked", "arrived", "completed", "cancelled", "failed"]


@dataclass
class Branch:
    """A row of the `branches` view. `id` is the decider's own, unique within the run."""

    run: int
    id: str
    split: str
    edge: str
    node: str
    parent: str | None
    status: BranchStatus


class RunControl(Protocol):
    """One run, as its decider sees and moves it. Values handed over or read must never be mutated."""

    @property
    def n(self) -> int: ...

    @property
    def ref(self) -> str:
        """The subject's ref."""

    @property
    def limits(self) -> Limits: ...

    @property
    def context(self) -> JsonObject: ...

    @property
    def memory(self) -> Mapping[str, Json]:
        """The decider's durable notes. They outlive a failure, for `retry`, and no other ending."""

    @property
    def open_steps(self) -> Mapping[int, Step]: ...

    def open(
        self, kind: StepKind, name: str, title: str, spec: StepSpec, input: Json = None, place: Json = None
    ) -> Step:
        """Opens a step. Its ending comes to `step_ended` after this call has returned, never inside it."""

    def mark(
        self, name: str, title: str, output: Json = None, error: Failure | None = None, place: Json = None
    ) -> None:
        """Records a step that is over at once: completed, or failed with `error`. No call follows."""

    def close(self, step: Step, output: Json = None, error: Failure | None = None) -> None:
        """Ends an open `group` step: completed, or failed with `error`. No call follows."""

    def cancel(self, step: Step) -> None:
        """Withdraws a step. No call follows, even if it has just ended and the decider has yet to hear."""

    def merge(self, values: JsonObject) -> None:
        """Writes keys into the context, or raises `LimitExceeded` and writes none."""

    def remember(self, key: str, value: Json) -> None:
        """Writes one note; only that note is stored again. None forgets it."""

    def report(self, branch: Branch) -> None:
        """Writes a row of the `branches` view."""

    def complete(self) -> None:
        """Ends the run. Like `fail`, it cancels the open steps."""

    def fail(self, reason: str) -> None: ...


class Decider(Protocol):
    """Holds no state of any run. An `AxiomError` that escapes a call fails the run with its message."""

    def inputs(self, given: JsonObject) -> JsonObject:
        """What to merge into a new run's context, which is `given`. Raises `InvalidInput` to refuse it."""

    def begin(self, run: RunControl) -> None: ...

    def step_ended(self, run: RunControl, step: Step) -> None:
        """The step has completed, failed (its retries are spent) or timed out."""

    def run_ending(self, run: RunControl) -> None:
        """The run is ending, for whatever reason; its open steps are cancelled after this call."""

    def retry(self, run: RunControl, unfinished: list[Step]) -> None:
        """Goes on with a failed run. `unfinished` holds the steps that its failure cancelled."""

    def context_for(self, run: RunControl, step: Step) -> Mapping[str, Json]:
        """What `context` means in the `match` expressions of an open wait."""
