"""The record of one job given to one worker."""

from typing import Literal

from axiom_nb.model.rows import Row
from axiom_nb.model.steps import Failure

AttemptOutcome = Literal["completed", "failed", "timed-out", "cancelled", "crashed", "interrupted", "cached"]


class Attempt(Row):
    n: int
    worker: str
    revision: int
    attempt: int
    queued_at: int
    # Of an action:
    run: int | None = None
    step_n: int | None = None
    step: str | None = None
    # A digest of the input that the action's `concurrency_key` names.
    limit_key: str | None = None
    # Of a trigger notebook:
    schedule: str | None = None
    due_at: int | None = None
    started_at: int | None = None
    ended_at: int | None = None
    outcome: AttemptOutcome | None = None
    error: Failure | None = None
    log: str | None = None
    notebook: str | None = None
    cells: list[tuple[int, float]] | None = None
