"""Each action's `rate`: at most so many attempts begin in any stretch of so long."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from axiom_nb.engine.lanes import LaneName
from axiom_nb.engine.part import Part
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Rates(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # The revision that they were counted for, and when its recent attempts began.
        self._recent: dict[LaneName, tuple[int, deque[int]]] = {}
        # When there will be room again, for each action that has work waiting.
        self._room_at: dict[LaneName, int] = {}

    def room(self, action: LaneName, rate: JsonObject, handed_out: Iterable[Attempt]) -> int:
        """An attempt that waits at its worker may begin at any moment, so it holds its place meanwhile."""
        self._room_at.pop(action, None)
        return (
            int(rate["count"])
            - len(self._began(action, rate))
            - sum(a.started_at is None for a in handed_out)
        )

    def count(self, action: LaneName) -> bool:
        """Notes that an attempt has begun, or may have. Says whether the action has a rate."""
        definition = self.core.catalog.get(*action)
        if rate := definition and self.core.catalog.content(definition).get("rate"):
            self._began(action, rate).append(self.core.now)
        return bool(rate)

    def wait_for_room(self, action: LaneName, rate: JsonObject, handed_out: Iterable[Attempt]) -> None:
        if self.room(action, rate, handed_out) <= 0 and (recent := self._began(action, rate)):
            self._room_at[action] = recent[0] + rate["per_us"]

    def holds_back(self, action: LaneName) -> bool:
        return action in self._room_at

    def next_due(self) -> int | None:
        return min(self._room_at.values(), default=None)

    def fire_due(self) -> None:
        if self._room_at and min(self._room_at.values()) <= self.core.now:
            self._room_at = {action: at for action, at in self._room_at.items() if at > self.core.now}
            self.core.attempts.reconsider()

    def _began(self, action: LaneName, rate: JsonObject) -> deque[int]:
        definition, since = self.core.catalog.get(*action), self.core.now - rate["per_us"]
        assert definition is not None
        if self._recent.get(action, (0,))[0] != definition.revision:
            self.core.reader.fold()
            times = self.core.reader.read("attempt_times", action=action[1], since=since, most=rate["count"])
            # The store lacks those that began in this commit.
            known = Counter[int](times) | Counter[int](self._recent.get(action, (0, ()))[1])
            self._recent[action] = definition.revision, deque(sorted(known.elements()))
        recent = self._recent[action][1]
        while recent and recent[0] <= since:
            recent.popleft()
        return recent
