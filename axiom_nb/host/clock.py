"""Where the engine gets the time."""

import threading
import time
from typing import TYPE_CHECKING

from axiom_nb.model.times import SECOND_US

if TYPE_CHECKING:
    from axiom_nb.host.writer.loop import Writer

# Waits do not count the time for which a machine sleeps, so a long one looks at the clock now and then.
_LONGEST_WAIT_S = 5.0
_SLOW_PACE = 0.9
# A clock that is set back further than this was simply wrong before.
_LONGEST_LEAD_US = 86_400 * SECOND_US


class Clock:
    """The system's clock. `axiom_nb.testing.ManualClock` is the other one."""

    def __init__(self) -> None:
        self._writers: list[Writer] = []
        self._lock = threading.Lock()
        # The system's time when it was last believed, and the monotonic time then.
        self._believed = 0, 0

    def _now_us(self) -> int:
        """When the system's clock is set back, this goes on a little slowly until the two meet again.

        So history keeps its order, and timers keep running and never fire early.
        """
        with self._lock:
            system, monotonic = time.time_ns() // 1000, time.monotonic_ns() // 1000
            own = self._believed[0] + round((monotonic - self._believed[1]) * _SLOW_PACE)
            if system < own <= system + _LONGEST_LEAD_US:
                return own
            self._believed = system, monotonic
            return system

    def _seconds_until(self, instant: int) -> float | None:
        """How long to wait for an instant. None means until the clock says that it has moved."""
        return min(max(instant - self._now_us(), 0) / SECOND_US, _LONGEST_WAIT_S)
