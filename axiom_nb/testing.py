"""For testing workflows: a clock that moves only when told."""

import time
from collections.abc import Callable
from datetime import datetime
from queue import SimpleQueue
from typing import TypeVar

from axiom_nb.engine.core import Core
from axiom_nb.host.clock import Clock
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import Duration, Moment, duration_us, instant_us, to_datetime

__all__ = ["ManualClock"]

_T = TypeVar("_T")

# Work takes no time on this clock, unless it takes this many real seconds: then time moves on without it.
_THREAD_TIMEOUT_S, _PROCESS_TIMEOUT_S = 2, 20
_LOOK_AGAIN_S = 0.001


class ManualClock(Clock):
    """Give it to `axiom_nb.open(clock=...)`, in the process that opens the home first."""

    def __init__(self, start: Moment = "2026-01-01T00:00:00Z") -> None:
        super().__init__()
        self._now = instant_us(start)
        self._give_up_at: dict[tuple[int, int], float] = {}

    def now(self) -> datetime:
        return to_datetime(self._now)

    def advance(self, duration: Duration) -> None:
        """Fires what falls due, in order, each at its own time, and lets the work that follows finish."""
        end = self._after(duration)
        while True:
            self._finish_work()
            due = min((t for t in self._ask(Core.next_due) if t is not None), default=None)
            if self._now == end and (due is None or due > end):
                return
            self._now = max(self._now, end if due is None else min(due, end))

    def jump(self, duration: Duration) -> None:
        """Moves in one step, as if the machine had slept. It does not wait for any work."""
        self._now = self._after(duration)
        self._ask(Core.next_due)

    def __repr__(self) -> str:
        return f"ManualClock({self.now().isoformat()!r})"

    def _now_us(self) -> int:
        return self._now

    def _seconds_until(self, instant: int) -> None:
        return None

    def _after(self, duration: Duration) -> int:
        if (length := duration_us(duration)) < 0:
            raise InvalidInput(f"A clock only moves forward, and {duration!r} is negative.")
        return self._now + length

    def _finish_work(self) -> None:
        while any(self._ask(self._worth_waiting_for)):
            time.sleep(_LOOK_AGAIN_S)

    def _worth_waiting_for(self, core: Core) -> bool:
        attempts = core.parts.attempts
        work = dict.fromkeys(core.parts.activations.under_way().values(), _PROCESS_TIMEOUT_S)
        for attempt in attempts.under_way():
            work[attempt.n] = _PROCESS_TIMEOUT_S if attempts.has_own_process(attempt) else _THREAD_TIMEOUT_S
        if not work and core.in_progress():  # A worker is on its way.
            work[core.batch.n] = _PROCESS_TIMEOUT_S
        now = time.monotonic()
        deadlines = [self._give_up_at.setdefault((id(core), n), now + wait) for n, wait in work.items()]
        return any(now < deadline for deadline in deadlines)

    def _ask(self, question: Callable[[Core], _T]) -> list[_T]:
        """Each engine's answer, once it has caught up with the time."""
        answers: SimpleQueue[_T] = SimpleQueue()

        def probe(core: Core) -> bool:
            answers.put(question(core))
            return True

        for writer in (writers := list(self._writers)):
            writer.probe(probe)
        return [answers.get() for _ in writers]
