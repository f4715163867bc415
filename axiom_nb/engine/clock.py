"""Where the engine gets the time."""

import time
from typing import TYPE_CHECKING

from axiom_nb.model.times import SECOND_US

if TYPE_CHECKING:
    from axiom_nb.engine.writer import Writer

# Waits do not count the time for which a machine sleeps, so a long one looks at the clock now and then.
_LONGEST_WAIT_S = 5.0


class Clock:
    """The system's clock. `axiom_nb.testing.ManualClock` is the other one."""

    def __init__(self) -> None:
        self._writers: list[Writer] = []

    def _now_us(self) -> int:
        return time.time_ns() // 1000

    def _seconds_until(self, instant: int) -> float | None:
        """How long to wait for an instant. None means until the clock says that it has moved."""
        return min(max(instant - self._now_us(), 0) / SECOND_US, _LONGEST_WAIT_S)
