"""The `ctx` calls of the cell that has yet to finish, as they are kept between its kernels."""

from typing import TypedDict

from axiom_nb.model.notebook_workflows import CallResult, CellCall, Segment
from axiom_nb.model.values import JsonObject

# The type of the message by which a kernel says that it has written a call to its scratch folder.
CALL_MESSAGE = "axiom_call"


class RecordedCall(TypedDict):
    call: CellCall
    # None until the cell has been given it.
    result: CallResult | None
    # Whether the notebook has been upgraded since. Then only the very same call has this result.
    is_outdated: bool


class CallLog(TypedDict):
    # How many cells had finished before this one, and the digest of the notebook.
    position: int
    notebook: str
    # By name.
    calls: dict[str, RecordedCall]
    # The segment whose call got its result last. A segment that runs again must not add that a second time.
    last_answered: str | None
    # How many attempts have failed in this cell, since the run began or was last retried.
    failures: int


class CellState(TypedDict):
    """All that the kernel's `ctx` knows in one cell."""

    # Both are None while the `setup` cells run again, and the number is None in the parameters.
    position: int | None
    number: int | None
    is_setup: bool
    segment: Segment
    inputs: JsonObject
    calls: dict[str, RecordedCall]
    # When the last step of the earlier cells ended, and the names of their steps.
    now: int
    step_names: list[str]


def new_log(position: int, segment: Segment, last_answered: str | None = None) -> CallLog:
    return {
        "position": position,
        "notebook": segment["notebook"]["digest"],
        "calls": {},
        "failures": 0,
        "last_answered": last_answered,
    }


def updated(log: CallLog | None, position: int, segment: Segment) -> CallLog:
    """The log with which a segment begins, given the one that the last segment left."""
    result = segment.get("result")
    if not log or log["position"] != position:
        return new_log(position, segment, result["segment"] if result else None)
    calls = dict(log["calls"])
    if result and result["segment"] != log["last_answered"] and result["name"] in calls:
        calls[result["name"]] = calls[result["name"]] | {"result": result}
    if segment["notebook"]["digest"] != log["notebook"]:
        # An approval was for the code as it was, so after an upgrade every question is asked again.
        calls = {
            name: recorded | {"is_outdated": True}
            for name, recorded in without_failures(calls).items()
            if recorded["call"]["kind"] != "task"
        }
    last_answered = result["segment"] if result else log["last_answered"]
    return new_log(position, segment, last_answered) | {"calls": calls, "failures": log["failures"]}


def without_failures(calls: dict[str, RecordedCall]) -> dict[str, RecordedCall]:
    """The next run of the cell makes the calls that are left out again."""
    return {
        name: recorded
        for name, recorded in calls.items()
        if recorded["result"] is None or recorded["result"]["status"] == "completed"
    }
