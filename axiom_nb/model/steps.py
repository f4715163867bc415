"""Steps, which every run is made of, however its workflow is written."""

from typing import TYPE_CHECKING, Any, Generic, Literal, NotRequired, TypedDict

from axiom_nb.model.data.fields import Field
from axiom_nb.model.rows import Row
from axiom_nb.model.specs import ActionSpec, read_spec
from axiom_nb.model.specs import StepKind as StepKind
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Spec = TypeVar("Spec", default=Any)
else:
    from typing import TypeVar

    Spec = TypeVar("Spec")

StepStatus = Literal["running", "waiting", "blocked", "completed", "failed", "timed-out", "cancelled"]

# The kind of a step that only records something. It has no spec, and ends as soon as it opens.
MARKER_KIND: StepKind = "marker"
# The key in a step's input for the arguments that a function's `*args` takes.
MORE_ARGUMENTS = "*arguments"


class Failure(TypedDict):
    type: str
    message: str
    traceback: NotRequired[str]


def failure(error: BaseException) -> Failure:
    return {"type": type(error).__name__, "message": str(error)}


class GateProgress(TypedDict):
    """How far an action's step has come through its gates."""

    # The revision of the action that people are shown, and before it runs also that revision's digest.
    revision: int
    digest: NotRequired[str]
    # The number of gates that have been approved.
    passed: int
    # The output that is held back until it is approved.
    output: NotRequired[Json]


class Step(Row, Generic[Spec]):
    n: int
    run: int
    name: str
    kind: StepKind
    title: str
    status: StepStatus
    spec: Spec
    # The decider's own note of where in the workflow this step is.
    place: Json
    input: Json
    started_at: int
    attempt: int
    crashes: int
    output: Json = None
    error: Failure | None = None
    # When its timer fires: the end of a sleep, a timeout, or the next attempt.
    due_at: int | None = None
    ended_at: int | None = None
    # Gives the order in which a run's steps ended, as `n` gives the order in which they opened.
    ended_n: int | None = None
    # The number of the event that a wait consumed.
    event: int | None = None
    gating: GateProgress | None = None


def read_step(row: JsonObject) -> Step:
    """The step that a stored row holds."""
    step: Step = Step(**row)
    if step.kind != MARKER_KIND:
        step.spec = read_spec(step.kind, row["spec"])
    return step


def action_of(step: Step) -> str | None:
    return step.spec.action if isinstance(step.spec, ActionSpec) else None


def sends_report(step: Step) -> bool:
    return isinstance(step.spec, ActionSpec) and step.spec.send_to is not None


def call_of(step: Step[ActionSpec]) -> tuple[list[Json], JsonObject]:
    """The arguments that an action's step was given by position, and those given by name."""
    if (positional := step.spec.positional) is None:
        return step.spec.arguments or [], step.input or {}
    inputs, arguments = dict(step.input or {}), []
    for name in positional:
        arguments.append(inputs.pop(name, None))
    return arguments + inputs.pop(MORE_ARGUMENTS) if MORE_ARGUMENTS in inputs else arguments, inputs


def named_arguments(arguments: list[Json], inputs: JsonObject, fields: list[Field]) -> JsonObject:
    """The arguments under the names of the parameters that take them."""
    named: JsonObject = {}
    for field, argument in zip(fields, arguments, strict=False):
        if field.get("keywordOnly") or field["name"] in inputs:
            break
        named[field["name"]] = argument
    if more := arguments[len(named) :]:
        named[MORE_ARGUMENTS] = more
    return named
