"""Enforces each action's `rate`: at most so many attempts begin in any period of that length."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.queues import DueTimes
from axiom_nb.engine.signals import Signal
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent, RateLimit
from axiom_nb.model.definitions import Definition, Kind

# "action", and the action's name.
_Name = tuple[Kind, str]


class Rates:
    """Each method's `key` is a value of the action's `concurrency_key`, or "" if it has none."""

    def __init__(self, batch: Batch, actions: Definitions[ActionContent]) -> None:
        self._batch, self._actions = batch, actions
        # The rate of each action that has one, and its `concurrency_key`.
        self.limits: dict[_Name, RateLimit] = {}
        self._key_names: dict[_Name, str | None] = {}
        # When the recent attempts began, in order.
        self._began_at: defaultdict[tuple[_Name, str], deque[int]] = defaultdict(deque)
        # When there will be room again, where work is waiting for it.
        self._room_at: DueTimes[tuple[_Name, str]] = DueTimes()
        self.next_due = self._room_at.first
        self.room_freed: Signal[[_Name, str]] = Signal()
        for action in actions.by_name.values():
            self._action_changed(action)
        actions.changed.connect(self._action_changed)

    def room(self, name: _Name, handed_out: Iterable[Attempt], key: str = "") -> int:
        """An attempt that is queued at its worker may begin at any moment, so it counts too."""
        self._room_at.set((name, key), None)
        queued = sum(attempt.started_at is None for attempt in handed_out)
        return self.limits[name]["count"] - len(self._recent(name, key)) - queued

    def count(self, name: _Name, key: str = "") -> None:
        """Notes that an attempt has begun, or may have."""
        self._recent(name, key).append(self._batch.now)

    def wait_for_room(self, name: _Name, handed_out: Iterable[Attempt], key: str = "") -> None:
        if self.room(name, handed_out, key) <= 0 and (recent := self._recent(name, key)):
            self._room_at.set((name, key), recent[0] + self.limits[name]["per_us"])

    def holds_back(self, name: _Name) -> bool:
        return (name, "") in self._room_at.by_key

    def fire_due(self) -> None:
        for name, key in self._room_at.take_due(self._batch.now):
            self.room_freed.send(name, key)

    def evict(self) -> None:
        for name, key in list(self._began_at):
            if name not in self.limits or not self._recent(name, key):
                del self._began_at[name, key]

    def _action_changed(self, action: Definition) -> None:
        name, content = (action.kind, action.name), self._actions.newest[action.name]
        if (rate := content.rate) is None:
            self.limits.pop(name, None)
        elif (rate, content.concurrency_key) != (self.limits.get(name), self._key_names.get(name)):
            self.limits[name], self._key_names[name] = rate, content.concurrency_key
            # The store lacks the attempts that began in this batch, so those in memory are kept too.
            for key, times in self._stored_times(action.name, rate, bool(content.concurrency_key)):
                known = Counter(times) | Counter(self._began_at[name, key or ""])
                self._began_at[name, key or ""] = deque(sorted(known.elements()))

    def _stored_times(self, action: str, rate: RateLimit, by_key: bool) -> list[tuple[str | None, list[int]]]:
        since, most = self._batch.now - rate["per_us"], rate["count"]
        return self._batch.reader.read("attempt_times", action=action, since=since, most=most, by_key=by_key)

    def _recent(self, name: _Name, key: str) -> deque[int]:
        recent, since = self._began_at[name, key], self._batch.now - self.limits[name]["per_us"]
        while recent and recent[0] <= since:
            recent.popleft()
        return recent
