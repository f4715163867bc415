"""Contains a bug in the engine that recurs, because a timer, a worker's report or recovery causes it.

There is no caller to refuse, so the run or the schedule that it concerns is stopped, and the others go on.
"""

import time
import traceback
from collections import Counter

from axiom_nb.engine.core import Core
from axiom_nb.model import remedies
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.definitions import Firing, ScheduleState, SourceState
from axiom_nb.model.errors import HomeError
from axiom_nb.model.runs import RunStart, RunState, Task
from axiom_nb.model.steps import Step
from axiom_nb.store import Store

# A run's number, or the name of a schedule or a source.
Culprit = int | str

_FORGET_S = 600
# After the first error the work is tried again. After the second, the core fails the run. If that fails too,
# the run is marked as failed directly in the store.
_BY_CORE, _BY_STORE = 2, 3


class Faults:
    def __init__(self) -> None:
        self._counts: Counter[Culprit] = Counter()
        self._forget_at = 0.0
        self._to_fail: dict[int, str] = {}

    def contain(self, error: Exception, store: Store, now: int) -> bool:
        """Returns whether it is worth loading the core and trying again at once."""
        if isinstance(error, HomeError | OSError | MemoryError) or not (
            culprit := _culprit(error, store.last)
        ):
            return False
        if time.monotonic() > self._forget_at:
            self._counts.clear()
        self._forget_at = time.monotonic() + _FORGET_S
        self._counts[culprit] += 1
        count, reason = self._counts[culprit], f"The engine met an error of its own, twice: {error!r}."
        if isinstance(culprit, str) and count == _BY_CORE:
            with store.edit() as edit:
                edit.write("stop_firing", name=culprit, reason=reason, now=now)
                edit.notify(f"{culprit!r} has been paused. {reason} {remedies.RESUME_TO_TRY_AGAIN(culprit)}")
        elif isinstance(culprit, int) and count == _BY_CORE:
            self._to_fail[culprit] = reason
        elif isinstance(culprit, int) and count == _BY_STORE:
            self._to_fail.pop(culprit, None)
            with store.edit() as edit:
                edit.write("fail_run", run=culprit, reason=reason, now=now)
        return count <= _BY_STORE

    def fail_runs(self, core: Core) -> None:
        """Has a newly loaded core fail the runs in its first commit."""

        def fail(n: int, reason: str) -> None:
            run = core.parts.cache[n]
            core.parts.runs.end(run, "failed", reason)

        while self._to_fail:
            core.batch.later(fail, *self._to_fail.popitem())


def _culprit(error: Exception, last: int) -> Culprit | None:
    """What the innermost call was working on. It is read from the traceback, so other commits pay nothing."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for value in frame.f_locals.values():
            found = _owner(value) or _owner(getattr(value, "state", None))
            # A run that began in the failed commit was never stored, so whatever started it is at fault.
            if isinstance(found, str) or (found and found <= last):
                return found
    return None


def _owner(value: object) -> Culprit | None:
    match value:
        case RunStart() | RunState():
            return value.n
        case Step() | Task():
            return value.run
        case Attempt():
            return value.run or value.schedule
        case Firing():
            return value.schedule
        case ScheduleState() | SourceState():
            return value.name
    return None
