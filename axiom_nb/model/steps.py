"""Steps: what every run is made of, however its workflow is written."""

from typing import Literal, NotRequired, Required, TypedDict

from axiom_nb.model.data.fields import Field
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.rows import Row
from axiom_nb.model.values import Json

StepKind = Literal["action", "task", "timer", "wait", "publish", "marker", "group"]
StepStatus = Literal["running", "waiting", "blocked", "completed", "failed", "timed-out", "cancelled"]
Scope = Literal["hybrid", "subject", "any"]


class Failure(TypedDict):
    type: str
    message: str
    traceback: NotRequired[str]


def failure(error: BaseException) -> Failure:
    return {"type": type(error).__name__, "message": str(error)}


class ActionSpec(TypedDict, total=False):
    """The step's input is the action's inputs; its output is the action's result."""

    action: Required[str]
    # With `outputs` the result is always a mapping, and the required ones are checked.
    outputs: list[Field]
    # Given by position, when a function workflow calls the action like a function. The engine moves them
    # into the input if it knows the parameters, and lists their names in `positional`.
    arguments: list[Json]
    positional: list[str]
    # The number of the step whose idempotency key it has, if that is not its own.
    key: int
    # Once it has made a report: the `title`, the `file`, and the number of `addresses`.
    report: dict[str, Json]
    # For a step that sends a report: which of the action's addresses, and the step that made it.
    send_to: int
    report_of: int
    # These two override the action's own.
    retry: RetryPolicy
    timeout_us: int
    # It is met as well as the action's own.
    gate: dict[str, Json]


class TaskSpec(TypedDict, total=False):
    """The step's input is the values to show; its output is the checked answers, by field name.

    It also has the settings that `model.asking` reads. A mapping or a quorum makes the output instead.
    """

    title: Required[str]
    form: Required[list[Field]]
    description: str | None
    body: str | None
    # A JSON Schema that the answers must also satisfy.
    schema: dict[str, Json]
    timeout_edge: bool


class TimerSpec(TypedDict):
    duration_us: int


class WaitSpec(TypedDict, total=False):
    """The step's output is the event, as expressions see it."""

    event_type: Required[str]
    scope: Required[Scope]
    # An expression over `event`, whose value as text must equal `key`. A null key never matches.
    event_key: str
    key: str | None
    match: list[str]
    # Payload values that must be equal.
    payload: dict[str, Json]
    # What the engine has derived from those two, to find the wait by.
    match_key: list[str] | None
    # Absent: since the run started. Zero: no lookback.
    lookback_us: int
    timeout_us: int


class PublishSpec(TypedDict):
    """The step's input is the payload; its output is the event."""

    event_type: str
    ref: str | None


class GroupSpec(TypedDict, total=False):
    """A step that stands for other steps, such as a region. Its decider ends it, unless it times out."""

    timeout_us: int


StepSpec = ActionSpec | TaskSpec | TimerSpec | WaitSpec | PublishSpec | GroupSpec


class Step(Row):
    n: int
    run: int
    name: str
    kind: StepKind
    title: str
    status: StepStatus
    spec: Json
    # The decider's own note of where in the workflow this step stands.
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
    # Orders the endings of a run's steps, as `n` orders their openings.
    ended_n: int | None = None
    # The event that a wait consumed.
    event: int | None = None
    # For a gated action: the `revision` shown, how many gates have `passed`, and a withheld `output`.
    gating: dict[str, Json] | None = None


# Stands in an input for the arguments that a function's `*args` takes.
MORE_ARGUMENTS = "*arguments"


def sends_report(step: Step) -> bool:
    return step.kind == "action" and "send_to" in step.spec


def call_of(step: Step) -> tuple[list[Json], dict[str, Json]]:
    """What an action's step was given by position, and by name."""
    if "positional" not in step.spec:
        return step.spec.get("arguments", []), step.input or {}
    inputs, arguments = dict(step.input or {}), []
    for name in step.spec["positional"]:
        arguments.append(inputs.pop(name, None))
    return arguments + inputs.pop(MORE_ARGUMENTS) if MORE_ARGUMENTS in inputs else arguments, inputs


def named_arguments(arguments: list[Json], inputs: dict[str, Json], fields: list[Field]) -> dict[str, Json]:
    """The arguments under the names of the parameters that take them."""
    named: dict[str, Json] = {}
    for field, argument in zip(fields, arguments, strict=False):
        if field.get("keywordOnly") or field["name"] in inputs:
            break
        named[field["name"]] = argument
    if more := arguments[len(named) :]:
        named[MORE_ARGUMENTS] = more
    return named
