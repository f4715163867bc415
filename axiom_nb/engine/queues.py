"""Two ordered collections from which any item can be removed at no cost."""

from collections import deque
from collections.abc import Hashable, Iterable
from heapq import heapify, heappop, heappush
from typing import Any, Generic, TypeVar

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")

# A removed item stays in its heap until it comes to the top, or until most of the heap is such items.
_REMOVED_KEPT = 1000


class PriorityQueue(dict[_K, _V]):
    """A dict whose items are taken by descending priority, and then by ascending key.

    Only `add` may put an item in it. A key must always be added with the same priority.
    """

    def __init__(self) -> None:
        # Most keys come in order and with no priority, and those skip the heap.
        self._in_order: deque[Any] = deque()
        self._heap: list[tuple[int, Any]] = []

    def add(self, key: _K, value: _V, priority: int) -> None:
        in_order = self._in_order
        if len(in_order) + len(self._heap) > 2 * len(self) + _REMOVED_KEPT:
            in_order = self._in_order = deque(each for each in in_order if each in self)
            self._heap = sorted({entry for entry in self._heap if entry[1] in self})
        self[key] = value
        if priority or (in_order and key <= in_order[-1]):
            heappush(self._heap, (-priority, key))
        else:
            in_order.append(key)

    def take(self) -> _V:
        heap, in_order = self._heap, self._in_order
        while True:
            is_from_heap = heap and (not in_order or heap[0] < (0, in_order[0]))
            if (
                value := self.pop(heappop(heap)[1] if is_from_heap else in_order.popleft(), None)
            ) is not None:
                return value


class DueTimes(Generic[_K]):
    """One instant for each key. The keys must be comparable."""

    def __init__(self, times: Iterable[tuple[_K, int]] = ()) -> None:
        self.by_key = dict(times)
        self._rebuild()

    def set(self, key: _K, due_at: int | None) -> None:
        """None removes the key."""
        if due_at is None:
            self.by_key.pop(key, None)
        elif self.by_key.get(key) != due_at:
            self.by_key[key] = due_at
            heappush(self._heap, (due_at, key))
            if len(self._heap) > 2 * len(self.by_key) + _REMOVED_KEPT:
                self._rebuild()

    def first(self) -> int | None:
        heap = self._heap
        while heap and self.by_key.get(heap[0][1]) != heap[0][0]:
            heappop(heap)
        return heap[0][0] if heap else None

    def take_due(self, now: int, most: int = 10_000) -> list[_K]:
        due: list[_K] = []
        while len(due) < most and (first := self.first()) is not None and first <= now:
            due.append(key := heappop(self._heap)[1])
            del self.by_key[key]
        return due

    def _rebuild(self) -> None:
        self._heap: list[tuple[int, Any]] = [(due_at, key) for key, due_at in self.by_key.items()]
        heapify(self._heap)
