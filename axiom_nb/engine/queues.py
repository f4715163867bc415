"""Two ordered collections from which any item can be removed at no cost."""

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
        self._heap: list[tuple[int, Any]] = []

    def add(self, key: _K, value: _V, priority: int) -> None:
        if len(self._heap) > 2 * len(self) + _REMOVED_KEPT:
            self._heap = sorted({entry for entry in self._heap if entry[1] in self})
        self[key] = value
        heappush(self._heap, (-priority, key))

    def take(self) -> _V:
        while (value := self.pop(heappop(self._heap)[1], None)) is None:
            pass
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
