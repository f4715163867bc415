"""Each action's `rate`: at most so many attempts are handed out in any stretch of so long."""

from collections import deque
from typing import TYPE_CHECKING

from axiom_nb.engine.attempts import LaneName
from axiom_nb.engine.part import Part
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core


class Rates(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        # The revision that they were counted for, and when its recent attempts were handed out.
        self._recent: dict[LaneName, tuple[int, deque[int]]] = {}
        # When there will be room again, for each action that has work waiting.
        self._room_at: dict[LaneName, int] = {}

    def room(self, action: LaneName, revision: int, rate: JsonObject) -> int:
        since = self.core.now - rate["per_us"]
        self._room_at.pop(action, None)
        if self._recent.get(action, (0,))[0] != revision:
            self.core.reader.fold()
            times = self.core.reader.read("attempt_times", action=action[1], since=since, most=rate["count"])
            self._recent[action] = revision, deque(reversed(times))
        recent = self._recent[action][1]
        while recent and recent[0] <= since:
            recent.popleft()
        return int(rate["count"]) - len(recent)

    def count(self, action: LaneName) -> None:
        self._recent[action][1].append(self.core.now)

    def wait_for_room(self, action: LaneName, rate: JsonObject) -> None:
        if len(recent := self._recent[action][1]) >= rate["count"]:
            self._room_at[action] = recent[0] + rate["per_us"]

    def holds_back(self, action: LaneName) -> bool:
        return action in self._room_at

    def next_due(self) -> int | None:
        return min(self._room_at.values(), default=None)

    def fire_due(self) -> None:
        if self._room_at and min(self._room_at.values()) <= self.core.now:
            self._room_at = {action: at for action, at in self._room_at.items() if at > self.core.now}
            self.core.attempts.reconsider()
