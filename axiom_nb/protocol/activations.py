"""The messages between the engine and the function of a workflow.

The engine sends an `Activation` with the results of the steps that have ended. The worker runs the function
until it must wait again, and answers with a `Decision`.
"""

from typing import Literal, TypedDict

from msgspec import Struct

from axiom_nb.model.rows import Unchecked
from axiom_nb.model.specs import ActionSpec, StepSpec, read_spec
from axiom_nb.model.steps import Failure, Step, StepStatus
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.messages import ToWorker
from axiom_nb.protocol.work import Isolation


class StepResult(Struct, omit_defaults=True, gc=False):
    n: int
    name: str
    status: StepStatus
    ended_at: int
    output: Json = None
    error: Unchecked[Failure | None] = None
    # The file of the report that the step made.
    report: JsonObject | None = None


def result_of(step: Step) -> StepResult:
    assert step.ended_at is not None
    result = StepResult(step.n, step.name, step.status, step.ended_at, step.output, step.error)
    if isinstance(step.spec, ActionSpec) and step.spec.report:
        result.report = step.spec.report["file"]
    return result


class Opening(TypedDict):
    """What the function knows before its first step."""

    run_id: str
    context: JsonObject
    # These two fix `ctx.now`, `ctx.random` and `ctx.uuid`. A fork has those of the run that it came from.
    seed: str
    started_at: int
    # As in `RunStart`.
    inputs: JsonObject
    rules: int | None


class Rewind(TypedDict):
    """How retries and forks have changed a run's history. It is stored with the run."""

    # The steps to open again, as if they had never happened.
    dropped: list[int]
    # Ranges of step numbers that are reused if the code reaches them. It is not drift if it does not.
    spare: list[list[int]]


class Activation(ToWorker, omit_defaults=True, gc=False):
    run: int
    workflow: str
    revision: int
    # The version that the run began with.
    version: str
    # The place of this activation in the run's history.
    position: int
    # The position of the previous activation. If the worker has not kept that one, it replays the function.
    after: int | None
    results: list[StepResult]
    rewind: Rewind | None = None
    isolation: Isolation | None = None
    # Given as long as the run has no history for the worker to read.
    opening: Opening | None = None
    # The size of the results' outputs, and whether any of them names a stored table or file.
    size_bytes: int = 0
    has_files: bool = False


class _Tagged(Struct, tag=True, omit_defaults=True, gc=False):
    pass


class OpenStep(_Tagged):
    name: str
    title: str
    kind: str
    spec: Unchecked[StepSpec]
    input: Json = None

    def __post_init__(self) -> None:
        if not isinstance(self.spec, StepSpec):  # It came from another process, as JSON.
            self.spec = read_spec(self.kind, self.spec)


class MarkStep(_Tagged):
    """Records a value that the function computed, so that a replay gets the same one."""

    name: str
    output: Json


class CancelStep(_Tagged):
    name: str


StepCommand = OpenStep | MarkStep | CancelStep


class RunEnded(_Tagged):
    status: Literal["completed", "failed", "cancelled"]
    reason: str | None = None
    # The step whose failure ended the run. A retry opens it again.
    failed_step: int | None = None
    # If that step is an item of a map, the other items that failed. A retry opens those again too.
    failed_items: list[int] = []


class RunBlocked(_Tagged):
    """The code no longer fits the run's history ("drift"), or something that it needs is missing."""

    why: Literal["drift", "missing"]
    reason: str


class Declined(_Tagged):
    """The worker did not run the function, so the engine sends the activation again."""

    # Why this worker should not be given this revision again.
    unfit: str | None = None
    # An isolated process lacks something that only a user's own process has.
    needs_user: bool = False


class Crashed(_Tagged):
    """The forked process that ran the function died."""


ActivationOutcome = RunEnded | RunBlocked | Declined | Crashed


class RunWarning(Struct, gc=False):
    message: str
    # A run keeps one warning on each topic.
    topic: str
    # The step that it is about: its name, and its number unless this decision opens it.
    step: str | None = None
    n: int | None = None


class Decision(Struct, omit_defaults=True, gc=False):
    run: int
    # Of the activation that it answers.
    position: int
    commands: list[StepCommand]
    # None if the function is waiting for its steps.
    outcome: ActivationOutcome | None = None
    # These are set if the function changed them.
    context: JsonObject | None = None
    version: str | None = None
    warnings: list[RunWarning] = []
