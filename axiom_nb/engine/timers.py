"""Steps' timers, in the order they fall due."""

from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.steps import Step

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# When, the step's number, the run's number.
_Timer = tuple[int, int, int]


class Timers(Part):
    """A cleared timer stays in the heap until it comes to the top, or until most of the heap is dead."""

    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._live: dict[int, _Timer] = {n: (due, n, run) for due, n, run in core.reader.read("open_timers")}
        self._rebuild()

    def set(self, step: Step, due_at: int) -> None:
        step.due_at = due_at
        self._live[step.n] = timer = (due_at, step.n, step.run)
        heappush(self._heap, timer)
        self.core.steps.save(step)

    def clear(self, step: Step) -> None:
        step.due_at = None
        self._live.pop(step.n, None)
        if len(self._heap) > 2 * len(self._live) + 1000:
            self._rebuild()

    def next_due(self) -> int | None:
        while self._heap and self._live.get(self._heap[0][1]) is not self._heap[0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def fire_due(self) -> None:
        core, due = self.core, []
        while (first := self.next_due()) is not None and first <= core.now:
            due.append(heappop(self._heap))
        core.cache.read_ahead(run for _, _, run in due)
        for timer in due:
            if self._live.get(timer[1]) is timer:
                run = core.cache[timer[2]]
                self.clear(step := run.steps[timer[1]])
                core.steps.timer_fired(run, step)
                core.catch_up()

    def _rebuild(self) -> None:
        self._heap = list(self._live.values())
        heapify(self._heap)
