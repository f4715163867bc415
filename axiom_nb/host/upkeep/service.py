"""The services that keep a home for years: backups, and pruning by hand or by the setting."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Request
from axiom_nb.host.reading import aside
from axiom_nb.host.upkeep import inventory
from axiom_nb.host.upkeep.backups import back_up
from axiom_nb.host.upkeep.pruning import Pruning
from axiom_nb.host.writer.loop import Writer
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.settings import kept_us

# A command that hosts for a moment is over before the first.
_FIRST_US, _EVERY_US = 60 * SECOND_US, 3600 * SECOND_US
_LOOK_S = 0.5


class Upkeep:
    def __init__(self, home: Home, writer: Writer, clock: Clock) -> None:
        self._home, self._writer, self._clock = home, writer, clock
        # One thing at a time, so that pruning takes no file from under a backup.
        self._turn = threading.Lock()
        self._closing = StopFlag()
        self.services: dict[str, Callable[..., None]] = {
            "backup": self._backup,
            "inventory": self._inventory,
            "prune": self._prune,
            "delete_runs": self._delete_runs,
        }
        if (age_us := kept_us(home)) is not None:
            first = clock._now_us() + _FIRST_US
            threading.Thread(
                target=self._retain, args=[age_us, first], name="axiom-upkeep", daemon=True
            ).start()

    def close(self) -> None:
        self._closing.set()
        with self._turn:
            pass

    def _backup(self, request: Request, folder: str) -> None:
        self._serve(request, lambda stop: back_up(self._home, self._writer.store, Path(folder), stop))

    def _inventory(self, request: Request) -> None:
        self._serve(request, lambda stop: inventory.take(self._home, self._writer.store, stop))

    def _prune(self, request: Request, age_us: int, dry_run: bool) -> None:
        self._serve(request, lambda stop: Pruning(self._home, self._writer, stop, dry_run).prune(age_us))

    def _delete_runs(self, request: Request, filters: JsonObject, dry_run: bool) -> None:
        self._serve(
            request, lambda stop: Pruning(self._home, self._writer, stop, dry_run).delete_runs(filters)
        )

    def _serve(self, request: Request, work: Callable[[StopFlag], Json]) -> None:
        def in_turn() -> Json:
            with self._closing.calling(request.abandoned.set), self._turn:
                return work(request.abandoned)

        aside(request, in_turn)

    def _retain(self, age_us: int, due: int) -> None:
        while not self._closing.wait(_LOOK_S):
            if (now := self._clock._now_us()) < due:
                continue
            due = now + _EVERY_US
            try:
                with self._turn:
                    Pruning(self._home, self._writer, self._closing, dry_run=False).prune(age_us)
            except (HomeError, OSError) as error:
                if not self._closing.is_set():
                    logging.getLogger("axiom_nb").error("Old history could not be pruned: %s", error)
