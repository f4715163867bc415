"""Enforces each action's `rate`: at most so many attempts begin in any period of that length."""

from collections import Counter, deque
from collections.abc import Iterable

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.signals import Signal
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent, RateLimit
from axiom_nb.model.definitions import Definition, Kind

# "action", and the action's name.
_Name = tuple[Kind, str]


class Rates:
    def __init__(self, batch: Batch, actions: Definitions[ActionContent]) -> None:
        self._batch, self._actions = batch, actions
        # The rate of each action that has one.
        self.limits: dict[_Name, RateLimit] = {}
        # When the recent attempts of each action began, in order.
        self._began_at: dict[_Name, deque[int]] = {}
        # When there will be room again, for each action that has work waiting.
        self._room_at: dict[_Name, int] = {}
        self.room_freed: Signal[[]] = Signal()
        for action in actions.by_name.values():
            self._action_changed(action)
        actions.changed.connect(self._action_changed)

    def room(self, name: _Name, handed_out: Iterable[Attempt]) -> int:
        """An attempt that is queued at its worker may begin at any moment, so it counts too."""
        self._room_at.pop(name, None)
        queued = sum(attempt.started_at is None for attempt in handed_out)
        return self.limits[name]["count"] - len(self._recent(name)) - queued

    def count(self, name: _Name) -> None:
        """Notes that an attempt has begun, or may have."""
        self._recent(name).append(self._batch.now)

    def wait_for_room(self, name: _Name, handed_out: Iterable[Attempt]) -> None:
        if self.room(name, handed_out) <= 0 and (recent := self._recent(name)):
            self._room_at[name] = recent[0] + self.limits[name]["per_us"]

    def holds_back(self, name: _Name) -> bool:
        return name in self._room_at

    def next_due(self) -> int | None:
        return min(self._room_at.values()) if self._room_at else None

    def fire_due(self) -> None:
        if self._room_at and min(self._room_at.values()) <= (now := self._batch.now):
            self._room_at = {name: at for name, at in self._room_at.items() if at > now}
            self.room_freed.send()

    def _action_changed(self, action: Definition) -> None:
        name, rate = (action.kind, action.name), self._actions.newest[action.name].rate
        if rate is None:
            self.limits.pop(name, None)
        elif rate != self.limits.get(name):
            self.limits[name] = rate
            # The store lacks the attempts that began in this batch, so those in memory are kept too.
            known = Counter(self._stored_times(action.name, rate)) | Counter(self._began_at.get(name, ()))
            self._began_at[name] = deque(sorted(known.elements()))

    def _stored_times(self, action: str, rate: RateLimit) -> list[int]:
        since = self._batch.now - rate["per_us"]
        return self._batch.reader.read("attempt_times", action=action, since=since, most=rate["count"])

    def _recent(self, name: _Name) -> deque[int]:
        recent, since = self._began_at[name], self._batch.now - self.limits[name]["per_us"]
        while recent and recent[0] <= since:
            recent.popleft()
        return recent
