"""Steps' timers, in the order they fall due."""

from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.steps import Step

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# A million may fall due together after downtime, and each needs its run in memory.
_PER_COMMIT = 10_000
_BITS = 48
_NUMBER = (1 << _BITS) - 1


def _timer(due_at: int, step: int, run: int) -> int:
    """One number, which sorts as the three would and takes a quarter of their memory."""
    return (((due_at << _BITS) + step) << _BITS) + run


class Timers(Part):
    """A cleared timer stays in the heap until it comes to the top, or until most of the heap is dead."""

    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._heap = [_timer(*row) for row in core.reader.scan("open_timers")]
        self._cleared: set[int] = set()
        heapify(self._heap)

    def set(self, step: Step, due_at: int) -> None:
        self.clear(step)
        step.due_at = due_at
        if (timer := _timer(due_at, step.n, step.run)) in self._cleared:
            self._cleared.remove(timer)
        else:
            heappush(self._heap, timer)
        self.core.steps.save(step)

    def clear(self, step: Step) -> None:
        if step.due_at is not None:
            self._cleared.add(_timer(step.due_at, step.n, step.run))
            step.due_at = None

    def next_due(self) -> int | None:
        while self._heap and self._heap[0] in self._cleared:
            self._cleared.remove(heappop(self._heap))
        return self._heap[0] >> 2 * _BITS if self._heap else None

    def fire_due(self) -> None:
        core, due = self.core, list[int]()
        if len(self._cleared) > len(self._heap) // 2 + 1000:
            self._heap = sorted(set(self._heap) - self._cleared)
            self._cleared.clear()
        while len(due) < _PER_COMMIT and (first := self.next_due()) is not None and first <= core.now:
            due.append(heappop(self._heap))
        fitting = core.cache.read_first([timer & _NUMBER for timer in due])
        for index, timer in enumerate(due):
            if index >= fitting or core.waits.commit_is_full:
                heappush(self._heap, timer)
            elif timer in self._cleared:
                self._cleared.remove(timer)
            else:
                run = core.cache[timer & _NUMBER]
                (step := run.steps[timer >> _BITS & _NUMBER]).due_at = None
                core.steps.timer_fired(run, step)
                core.catch_up()
