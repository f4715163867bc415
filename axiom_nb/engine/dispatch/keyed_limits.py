"""Enforces `concurrency` and `rate` for each value of an action's `concurrency_key`.

Work is checked when it comes to the front of its queue. If its key has no room, it is set aside until that
key has, so the number of keys and the work that waits for them cost other work nothing.
"""

from collections.abc import Hashable, Iterator

from axiom_nb.engine.dispatch.job_queue import JobQueue, Work, limit_text
from axiom_nb.engine.dispatch.rates import Rates
from axiom_nb.engine.queues import PriorityQueue
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent


class KeyedLimits:
    """For the queue of one revision of an action."""

    def __init__(self, queue: JobQueue, content: ActionContent, rates: Rates) -> None:
        self._queue, self.content, self._rates = queue, content, rates
        # Both are by the value of the key, and then by the work's own key.
        self._aside: dict[str, PriorityQueue[Hashable, Work]] = {}
        self._running: dict[str, dict[Hashable, Attempt]] = {}
        # The value of the key for all work that has been set aside and not yet handed out.
        self.waiting: dict[Hashable, str] = {}

    def admit(self, work: Work) -> str | None:
        """Returns the value of the work's key, or None if the work has been set aside."""
        value = self.waiting.pop(work.key, None) or work.limit_key(self.content)
        if self._room(value) > 0:
            return value
        self.waiting[work.key] = value
        self._aside.setdefault(value, PriorityQueue()).add(work.key, work, work.priority)
        self._wait_for_rate(value)
        return None

    def count(self, work: Work, attempt: Attempt, value: str) -> None:
        attempt.limit_key = value
        self._running.setdefault(value, {})[work.key] = attempt

    def attempt_ended(self, work: Work, attempt: Attempt) -> None:
        del (running := self._running[value := attempt.limit_key or ""])[work.key]
        if not running:
            del self._running[value]
        self.review(value)

    def withdraw(self, key: Hashable) -> None:
        if value := self.waiting.pop(key, None):
            if value in self._aside:
                self._aside[value].pop(key, None)
            self.review(value)  # The work may have been put back to take a free place.

    def review(self, value: str) -> None:
        """Puts back in the queue as much of that key's work as there is room for."""
        if (aside := self._aside.get(value)) is None:
            return
        for _ in range(min(self._room(value), len(aside))):
            self._queue.put(aside.take())
        if aside:
            self._wait_for_rate(value)
        else:
            del self._aside[value]

    def put_all_back(self) -> None:
        for work in self.set_aside():
            self._queue.put(work)
        self._aside.clear()

    def set_aside(self) -> Iterator[Work]:
        return (work for aside in self._aside.values() for work in aside.values())

    def waiting_for(self, key: Hashable) -> str | None:
        if (value := self.waiting.get(key)) is None or key in self._queue.ready:
            return None
        rate = None if self._is_full(value) else self.content.rate
        cause = limit_text(self._queue.name[1], self.content.concurrency, rate)
        return f"{cause}, for this value of {self.content.concurrency_key!r}"

    def _is_full(self, value: str) -> bool:
        limit = self.content.concurrency
        return limit is not None and len(self._running.get(value, ())) >= limit

    def _room(self, value: str) -> int:
        """`Rates` hears of a new revision first, so for a moment there may be no limit at all."""
        running, name, limit = self._running.get(value, {}), self._queue.name, self.content.concurrency
        rooms = [limit - len(running)] if limit else []
        rooms += [self._rates.room(name, running.values(), value)] if name in self._rates.limits else []
        return min(rooms, default=0)

    def _wait_for_rate(self, value: str) -> None:
        if self._queue.name in self._rates.limits:
            self._rates.wait_for_room(self._queue.name, self._running.get(value, {}).values(), value)
