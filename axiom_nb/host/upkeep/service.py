"""Answers the requests for backups and pruning, and prunes regularly if the settings ask for that."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Handlers, Request
from axiom_nb.host.reading import on_own_thread
from axiom_nb.host.upkeep import inventory
from axiom_nb.host.upkeep.backups import back_up
from axiom_nb.host.upkeep.pruning import Pruning
from axiom_nb.host.writer.loop import Writer
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.host_requests import BackUp, DeleteRuns, Prune, PrunedCounts, TakeInventory
from axiom_nb.settings import kept_us

_M = TypeVar("_M")

# When history is pruned by the setting. A command that hosts only for a moment ends before the first time.
_FIRST_US, _EVERY_US = 60 * SECOND_US, 3600 * SECOND_US
_LOOK_S = 0.5


class Upkeep:
    def __init__(self, home: Home, writer: Writer, clock: Clock) -> None:
        self._home, self._writer, self._clock = home, writer, clock
        # Only one of these runs at a time, so that pruning deletes no file that a backup is copying.
        self._lock = threading.Lock()
        self._closing = StopFlag()
        self.handlers: Handlers = {
            BackUp: self._one_at_a_time(self._back_up),
            TakeInventory: self._one_at_a_time(lambda _, stop: inventory.take(home, writer.store, stop)),
            Prune: self._one_at_a_time(self._prune),
            DeleteRuns: self._one_at_a_time(self._delete_runs),
        }
        if (age_us := kept_us(home)) is not None:
            first = clock._now_us() + _FIRST_US
            threading.Thread(
                target=self._prune_regularly, args=[age_us, first], name="axiom-upkeep", daemon=True
            ).start()

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            pass

    def _back_up(self, message: BackUp, stop: StopFlag) -> None:
        back_up(self._home, self._writer.store, Path(message.folder), stop)

    def _prune(self, message: Prune, stop: StopFlag) -> PrunedCounts:
        return Pruning(self._home, self._writer, stop, message.dry_run).prune(message.age_us)

    def _delete_runs(self, message: DeleteRuns, stop: StopFlag) -> int:
        return Pruning(self._home, self._writer, stop, message.dry_run).delete_runs(message.filters)

    def _one_at_a_time(self, work: Callable[[_M, StopFlag], object]) -> Callable[[_M, Request], None]:
        def locked(message: _M, stop: StopFlag) -> object:
            with self._closing.calling(stop.set), self._lock:
                return work(message, stop)

        return on_own_thread(locked)

    def _prune_regularly(self, age_us: int, due: int) -> None:
        while not self._closing.wait(_LOOK_S):
            if (now := self._clock._now_us()) < due:
                continue
            due = now + _EVERY_US
            try:
                with self._lock:
                    Pruning(self._home, self._writer, self._closing, dry_run=False).prune(age_us)
            except (HomeError, OSError) as error:
                if not self._closing.is_set():
                    logging.getLogger("axiom_nb").error("Old history could not be pruned: %s", error)
