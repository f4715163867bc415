"""The engine's core on a clock that jumps from one thing to the next, with no writer and no workers."""

from collections.abc import Callable, Hashable, Iterator
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Any, Protocol, cast

from axiom_nb.engine.core import Command, Core
from axiom_nb.engine.facts import Facts
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.limits import Limits
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.store import Store

_ROWS_PER_COMMIT = 100_000


class Stopped(Exception):
    """Nobody wants the result any more."""


class Observer(Protocol):
    def written(self, table: str, row: Any) -> None:
        """Called in the middle of a command, so it may only note what to do next."""

    def receive(self, kind: str, *content: Json) -> None:
        """A message that the core has sent to a worker."""


class _HeldFacts(Facts):
    """Nothing has to survive a crash here, so thousands of batches share one commit."""

    def __init__(self, written: Callable[[str, Any], None]) -> None:
        super().__init__()
        self._written = written
        self.puts = 0

    def put(self, table: str, key: Hashable, row: Any) -> None:
        if table == "context_patches" and (earlier := cast(Any, self._tables[table].get(key))):
            row = row | {"context": earlier["context"] | row["context"]}
        elif table == "contexts" and "context_patches" in self._tables:
            self._tables["context_patches"].pop(key, None)
        super().put(table, key, row)
        self.puts += 1
        self._written(table, row)

    def take(self) -> dict[str, list[object]]:
        return {}

    def release(self) -> dict[str, list[object]]:
        self.puts = 0
        return {table: rows for table, rows in super().take().items() if rows}


class Simulation:
    """It is also the core's `Reader`. The core never sheds, so only a `fold` needs the facts stored."""

    observer: Observer

    def __init__(self, limits: Limits, start: int, stop: StopFlag) -> None:
        self.store, self.stop = Store(None), stop
        self.core = Core(self, limits, 0, start, Random(0))
        self.core.facts = self._facts = _HeldFacts(lambda table, row: self.observer.written(table, row))
        self._agenda: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()

    def read(self, query: str, /, **params: Json) -> list[Json]:
        return self.store.read(query, **params)

    def scan(self, query: str, /) -> Iterator[Json]:
        return self.store.scan(query)

    def fold(self) -> None:
        if facts := self._facts.release():
            self.store.append(self.core.next_n(), facts)
            self.store.fold()

    def command(self, command: str, /, **args: Json) -> Json:
        [reply] = self._apply([Command(command, args)], self.core.now)
        if isinstance(reply, AxiomError):
            raise reply
        return reply

    def after(self, delay_us: int, function: Callable[..., object], *args: Any) -> None:
        heappush(self._agenda, (self.core.now + delay_us, next(self._order), function, args))

    def conclude(self) -> None:
        """Lets the core act on what was done to it other than by a command."""
        self._apply([], self.core.now)

    def run_until(self, end: int) -> None:
        """As in a live home, a timer comes before anything else that happens at its instant."""
        core, agenda = self.core, self._agenda
        while True:
            due = core.next_due()
            if agenda and agenda[0][0] <= end and (due is None or agenda[0][0] < due):
                core.now, _, function, args = heappop(agenda)
                function(*args)
            elif due is not None and due <= end:
                self._apply([], max(due, core.now))
            else:
                core.now = max(core.now, end)
                return

    def _apply(self, commands: list[Command], now: int) -> list[Json]:
        if self.stop.is_set():
            raise Stopped
        if self._facts.puts > _ROWS_PER_COMMIT:
            self.fold()
        result = self.core.apply(commands, now)
        for messages in result.messages.values():
            for message in messages:
                self.after(0, self.observer.receive, *message)
        return result.replies
