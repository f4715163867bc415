"""Problems: what needs a person now."""

from datetime import datetime
from typing import Literal, get_args

from axiom_nb.model.data.records import Record

ProblemKind = Literal[
    "failed-run",
    "blocked-run",
    "failing-schedule",
    "late-schedule",
    "failing-source",
    "stale-notebook",
    "no-executor",
    "low-disk",
    "unsent-notice",
    "failing-heartbeat",
]

PROBLEM_KINDS: tuple[ProblemKind, ...] = get_args(ProblemKind)


class Problem(Record):
    """One entry of `ax.problems()`. No two entries have the same kind and name."""

    kind: ProblemKind
    # The workflow, schedule, source, action or notice that it is about. For the disk, the home's folder.
    name: str
    message: str
    since: datetime
    # How many runs, firings or messages it stands for.
    count: int
    # The newest of those runs, if there is one.
    run_id: str | None
    # The instant of the newest of those firings, if there is one.
    due_at: datetime | None
    # Whether `ax.dismiss` takes it. The other problems go away when their cause does.
    dismissable: bool


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
