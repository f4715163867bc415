"""How a notebook workflow is stored, and what passes between its steps.

A run of a notebook is a series of *segments*. Each is a step of the workflow's own action, which runs cells
until the notebook ends or a cell makes a `ctx` call. That call becomes a step too, and the next segment is
given its result.
"""

import re
from typing import Literal, NotRequired, TypedDict

from axiom_nb.model.steps import Failure, StepKind
from axiom_nb.model.values import Json, JsonObject

# A segment's input has a `Segment` under this key, beside the parameters. Its output may have a `SegmentEnd`.
SEGMENT_KEY = "$segment"
# The names of a run's own steps. Its `ctx` calls are named for their cells, as in "cell 3/ask".
SEGMENT_STEP, FORK_STEP = "notebook", "fork"
_CELL = re.compile(r"cell ([1-9][0-9]{0,8})(?:/.*)?", re.DOTALL)


class CellCall(TypedDict):
    """What a cell asks of the run."""

    cell: int
    # It is unique within the cell.
    name: str
    # Either the kind of step to open, or something that the run does at once.
    kind: StepKind | Literal["previous_run", "end", "block"]
    title: str
    spec: JsonObject
    input: Json
    # Set if the step waits for a person, an event, time or a child run.
    is_wait: NotRequired[bool]
    # Set if the cell made the same call before an upgrade, and has not had its result.
    is_repeated: NotRequired[bool]
    # Set on a question that has had an answer, but showed something else when its cell ran again.
    is_asked_again: NotRequired[bool]


class CallResult(TypedDict):
    step: str
    # The names of the call, and of the segment that made it.
    name: str
    segment: str
    status: str
    output: Json
    error: Failure | None
    ended_at: int


class ForkPoint(TypedDict):
    run_id: str
    # The first cell that the new run runs itself.
    cell: int


class Segment(TypedDict):
    # The stored file of the notebook, and how many cells that has.
    notebook: JsonObject
    cells: int
    workflow: str
    revision: int
    version: str
    seed: str
    started_at: int
    # What the run's first context has besides its inputs, such as the subject and the event.
    about: JsonObject
    # The cell that made the last call.
    cell: int | None
    result: NotRequired[CallResult]
    # After an upgrade: the step of a call whose result the notebook has not had.
    pending: NotRequired[str]
    fork: NotRequired[ForkPoint]


class SegmentEnd(TypedDict, total=False):
    # There is none once the notebook has ended.
    call: CellCall
    # The keys that `ctx.modify_payload` has taken out of the context.
    removed: list[str]


def action_name(workflow: str) -> str:
    """The name of the action that runs a notebook workflow's cells."""
    return f"{workflow}/cells"


def what_cells_got(input: JsonObject) -> Json:
    """The parts of a segment's input that decide what its cells do, without the ids and times of one run."""
    segment: Segment = input[SEGMENT_KEY]
    result, event = segment.get("result"), segment["about"].get("event")
    return [
        {name: value for name, value in input.items() if name != SEGMENT_KEY},
        segment["notebook"]["digest"],
        _without_delivery(event),
        result and [result["name"], result["status"], _without_delivery(result["output"])],
    ]


def _without_delivery(value: Json) -> Json:
    return value.get("payload") if isinstance(value, dict) and "receivedAt" in value else value


def cell_of(step: str) -> int | None:
    """The number in a name such as "cell 3" or "cell 3/ask"."""
    return int(found[1]) if (found := _CELL.fullmatch(step)) else None
