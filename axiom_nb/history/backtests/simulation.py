"""The engine's core on a clock that jumps from one thing to the next, with no writer and no workers."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Any, Protocol, cast

from axiom_nb.engine.core import Core
from axiom_nb.engine.facts import Facts
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.limits import Limits
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.messages import Envelope, Message, R, ToWorker
from axiom_nb.store import Store

_ROWS_PER_COMMIT = 100_000


class Stopped(Exception):
    """Nobody wants the result any more."""


class Observer(Protocol):
    def written(self, table: str, row: Any) -> None:
        """Is called before the batch has ended, so it may only note what to do next."""

    def receive(self, message: ToWorker) -> None:
        """A message that the core has sent to a worker."""


class _HeldFacts(Facts):
    """Nothing has to survive a crash here, so thousands of batches share one commit."""

    def __init__(self, written: Callable[[str, Any], None]) -> None:
        super().__init__()
        self._written, self._held = written, Facts()
        self.count = 0

    def take(self) -> dict[str, list[object]]:
        held, patches = self._held.tables, self.tables["context_patches"]
        for n in self.tables["contexts"]:
            held["context_patches"].pop(n, None)
        for n in patches.keys() & held["context_patches"].keys():
            patches[n]["context"] = held["context_patches"][n]["context"] | patches[n]["context"]
        for table, rows in self.tables.items():
            if rows:
                held[table].update(rows)
                self.count += len(rows)
                for row in rows.values():
                    self._written(table, row)
                rows.clear()
        return {}

    def release(self) -> dict[str, list[object]]:
        self.take()
        self.count = 0
        return self._held.take()


class Simulation:
    """The core evicts nothing while it runs, so it seldom needs its facts to be stored."""

    observer: Observer

    def __init__(self, limits: Limits, start: int, stop: StopFlag) -> None:
        self.store, self.stop = Store(None), stop
        self._facts = _HeldFacts(lambda table, row: self.observer.written(table, row))
        self.core = Core(self.store, limits, 0, start, Random(0), self._facts)
        self._agenda: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()

    def fold(self) -> None:
        if facts := self._facts.release():
            self.store.append(self.core.batch.next_n(), facts)
            self.store.fold()

    def command(self, message: Message[R]) -> R:
        [reply] = self._apply([Envelope(message)], self.core.now)
        if isinstance(reply, AxiomError):
            raise reply
        return cast(R, reply)

    def after(self, delay_us: int, function: Callable[..., object], *args: Any) -> None:
        heappush(self._agenda, (self.core.now + delay_us, next(self._order), function, args))

    def conclude(self) -> None:
        """Runs an empty batch, so that the core acts on changes that were made without a command."""
        self._apply([], self.core.now)

    def run_until(self, end: int) -> None:
        """As in a live home, a timer comes before anything else that happens at its instant."""
        core, agenda = self.core, self._agenda
        while True:
            due = core.next_due()
            if agenda and agenda[0][0] <= end and (due is None or agenda[0][0] < due):
                core.batch.now, _, function, args = heappop(agenda)
                function(*args)
            elif due is not None and due <= end:
                self._apply([], max(due, core.now))
            else:
                core.batch.now = max(core.now, end)
                return

    def _apply(self, envelopes: list[Envelope], now: int) -> list[object]:
        if self.stop.is_set():
            raise Stopped
        if self._facts.count > _ROWS_PER_COMMIT or any(map(Core.reads_history, envelopes)):
            self.fold()
        result = self.core.apply(envelopes, now)
        for messages in result.messages.values():
            for message in messages:
                self.after(0, self.observer.receive, message)
        return result.replies
