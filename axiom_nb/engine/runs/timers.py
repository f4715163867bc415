"""The timers of steps, in the order in which they fall due. A step has at most one."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step

# A million timers may fall due together after downtime, and each needs its run in memory.
_PER_COMMIT = 10_000
_BITS = 48
_NUMBER = (1 << _BITS) - 1


def _timer(due_at: int, step: int, run: int) -> int:
    """Packs the three into one number, which sorts as their tuple would and takes a quarter of the memory."""
    return (((due_at << _BITS) + step) << _BITS) + run


class Timers:
    """A cleared timer stays in the heap until it comes to the top, or until most of the heap is cleared."""

    def __init__(self, batch: Batch, cache: RunCache) -> None:
        self._batch, self._cache = batch, cache
        self._heap = [_timer(*row) for row in batch.reader.scan("open_timers")]
        self._cleared: set[int] = set()
        heapify(self._heap)

    def set(self, step: Step, due_at: int) -> None:
        self.clear(step)
        step.due_at = due_at
        if (timer := _timer(due_at, step.n, step.run)) in self._cleared:
            self._cleared.remove(timer)
        else:
            heappush(self._heap, timer)
        self._batch.facts.put("steps", step.n, step)

    def clear(self, step: Step) -> None:
        if step.due_at is not None:
            self._cleared.add(_timer(step.due_at, step.n, step.run))
            step.due_at = None

    def drop_cleared(self) -> None:
        if len(self._cleared) > len(self._heap) // 2 + 1000:
            self._heap = sorted(set(self._heap) - self._cleared)
            self._cleared.clear()

    def next_due(self) -> int | None:
        while self._heap and self._heap[0] in self._cleared:
            self._cleared.remove(heappop(self._heap))
        return self._heap[0] >> 2 * _BITS if self._heap else None

    def take_due(self) -> Iterator[tuple[Run, Step]]:
        """Yields the steps whose timers are due, as many as fit in this commit."""
        due: list[int] = []
        while len(due) < _PER_COMMIT and (first := self.next_due()) is not None and first <= self._batch.now:
            due.append(heappop(self._heap))
        fitting = self._cache.read_first([timer & _NUMBER for timer in due]) if due else 0
        for index, timer in enumerate(due):
            if index >= fitting or self._batch.is_full:
                heappush(self._heap, timer)
            elif timer in self._cleared:
                self._cleared.remove(timer)
            else:
                run = self._cache[timer & _NUMBER]
                (step := run.steps[timer >> _BITS & _NUMBER]).due_at = None
                yield run, step
