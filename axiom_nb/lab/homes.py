"""The homes that the Jupyter server has open. It executes on none but those that are kept running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import axiom_nb
from axiom_nb.client import Axiom
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home


@dataclass
class _Open:
    ax: Axiom
    users: int = 0
    # They follow changes, so they have no need of a home that nobody else has open.
    onlookers: int = 0

    def is_gone(self) -> bool:
        return self.ax._session.is_stale()

    def is_idle(self) -> bool:
        if self.users or self.ax._local_worker:
            return False
        return not self.onlookers or (self.ax._session.hosting and not self.ax._ask("guests"))


class Homes:
    def __init__(self) -> None:
        self._open: dict[Path, _Open] = {}
        # How each home's files stood when it was closed here.
        self._left: dict[Path, object] = {}
        self._lock = threading.RLock()
        self._stopped = False

    @contextmanager
    def using(self, folder: Path, *, onlooker: bool = False) -> Iterator[Axiom]:
        """The home stays open until a later `tidy` finds it idle."""
        with self._lock:
            home = self._opened(folder)
            home.users += not onlooker
            home.onlookers += onlooker
        try:
            yield home.ax
        finally:
            with self._lock:
                home.users -= not onlooker
                home.onlookers -= onlooker

    def is_open(self, ax: Axiom) -> bool:
        return (home := self._open.get(ax.home)) is not None and home.ax is ax

    def may_have_changed(self, folder: Path) -> bool:
        return folder in self._open or self._left.get(folder) != _files(folder)

    def execute(self, folder: Path) -> None:
        with self._lock:
            self._opened(folder).ax._execute("process")

    def tidy(self, kept: set[Path]) -> None:
        """An idle home is let go, so that its next user hosts it, and it can be copied or deleted."""
        with self._lock:
            for folder, home in list(self._open.items()):
                if folder not in kept:
                    home.ax._stop_executing()
                if home.is_gone() or home.is_idle():
                    self._close(folder)

    def close(self) -> None:
        with self._lock:
            self._stopped = True
            for folder in list(self._open):
                self._close(folder)

    def _opened(self, folder: Path) -> _Open:
        if self._stopped:
            raise HomeError("The Jupyter server is shutting down.")
        if folder in self._open and self._open[folder].is_gone():
            self._close(folder)
        if folder not in self._open:
            self._open[folder] = _Open(axiom_nb.open(folder, execute=False))
        return self._open[folder]

    def _close(self, folder: Path) -> None:
        home = self._open.pop(folder)
        hosted = home.ax._session.hosting
        try:
            home.ax.close()
        finally:
            files = _files(folder)
            # Whoever took over at once has changed them already.
            self._left[folder] = files if hosted and not Home(folder).host_address.exists() else None


def _files(folder: Path) -> object:
    """A host writes its address, and a commit ends in the database or its log."""
    home, found = Home(folder), []
    for file in (home.host_address, home.database, Path(f"{home.database}.wal")):
        with suppress(OSError):
            found.append((file.name, (status := file.stat()).st_mtime_ns, status.st_size))
    return found
