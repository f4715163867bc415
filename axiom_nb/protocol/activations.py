"""How the engine and a function workflow's body take turns.

The engine sends a `Turn` with the steps that have ended. The worker runs the body until it must wait again,
and answers with a `Decision`.
"""

from typing import Literal, NotRequired, TypedDict

from axiom_nb.model.steps import Failure, Step, StepKind
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Isolation


class StepResult(TypedDict):
    n: int
    name: str
    status: str
    output: Json
    error: Failure | None
    ended_at: int
    # The file of the report that it made.
    report: NotRequired[Json]


def ending(step: Step) -> StepResult:
    assert step.ended_at is not None
    found: StepResult = {
        "n": step.n,
        "name": step.name,
        "status": step.status,
        "output": step.output,
        "error": step.error,
        "ended_at": step.ended_at,
    }
    if step.kind == "action" and "report" in step.spec:
        found["report"] = step.spec["report"]["file"]
    return found


class Opening(TypedDict):
    """What a body knows before its first step."""

    run_id: str
    context: JsonObject
    # Fixes `now`, `random` and `uuid`. A fork has those of the run that it came from.
    seed: str
    started_at: int
    # As in `RunStart`.
    inputs: JsonObject
    rules: int | None


class Rewind(TypedDict):
    """What retries and forks did to a history."""

    # Steps to open again, as if they had never been.
    dropped: list[int]
    # Ranges of step numbers that are reused if the code reaches them, and no drift if it does not.
    spare: list[list[int]]


class Activation(TypedDict):
    run: int
    workflow: str
    revision: int
    # The version that the run began with.
    version: str
    # This turn's place in history, and the last one's. With no last one, the body runs from the top.
    position: int
    after: int | None
    endings: list[StepResult]
    rewind: Rewind | None
    # Given while there is no history to read.
    opening: NotRequired[Opening]
    isolation: NotRequired[Isolation | None]


class StepCommand(TypedDict, total=False):
    do: Literal["open", "mark", "cancel"]
    name: str
    kind: StepKind
    title: str
    spec: Json
    input: Json
    output: Json


class RunWarning(TypedDict):
    message: str
    # A run keeps one warning on each topic.
    topic: Json
    # The step that it is about: its name, and its number unless this decision opens it.
    step: str | None
    n: int | None


class Decision(TypedDict, total=False):
    run: int
    position: int
    moves: list[StepCommand]
    context: JsonObject
    version: str
    warnings: list[RunWarning]
    # With none of these, the body is waiting for its steps.
    end: Literal["completed", "failed", "cancelled"]
    blocked: Literal["drift", "missing"]
    declined: bool
    # With `declined`: why the worker should not be given this revision again.
    unfit: str
    # With `declined`, from a solo: it needs something that only a user's process has.
    needs_user: bool
    # The fork that took the turn died.
    crashed: bool
    reason: str
    # The step whose failure ended the run, which a retry opens again.
    culprit: int
