"""The homes that the Jupyter server has open. It executes only those that are kept running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import axiom_nb
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home


@dataclass
class _Open:
    ax: Axiom
    users: int = 0
    # A watcher only follows changes, so it does not need a home that no other process has open.
    watchers: int = 0

    def is_gone(self) -> bool:
        return services_of(self.ax).connection.is_stale()

    def is_idle(self) -> bool:
        services = services_of(self.ax)
        if self.users or services.execution.is_on:
            return False
        connection = services.connection
        return not self.watchers or (connection.is_hosting and not connection.count_attached())


class Homes:
    def __init__(self) -> None:
        self._open: dict[Path, _Open] = {}
        # The sizes and times of each home's files when it was closed here.
        self._files_at_close: dict[Path, object] = {}
        self._lock = threading.RLock()
        self._stopped = False

    @contextmanager
    def using(self, folder: Path, *, is_watcher: bool = False) -> Iterator[Axiom]:
        """The home stays open until a later `close_idle` finds it idle."""
        with self._lock:
            home = self._opened(folder)
            home.users += not is_watcher
            home.watchers += is_watcher
        try:
            yield home.ax
        finally:
            with self._lock:
                home.users -= not is_watcher
                home.watchers -= is_watcher

    def is_open(self, ax: Axiom) -> bool:
        return (home := self._open.get(ax.home)) is not None and home.ax is ax

    def may_have_changed(self, folder: Path) -> bool:
        return folder in self._open or self._files_at_close.get(folder) != _files(folder)

    def execute(self, folder: Path) -> None:
        with self._lock:
            services_of(self._opened(folder).ax).execution.start("process")

    def close_idle(self, kept: set[Path]) -> None:
        """Closes each idle home, so that its next user hosts it, and it can be copied or deleted."""
        with self._lock:
            for folder, home in list(self._open.items()):
                if folder not in kept:
                    services_of(home.ax).execution.stop()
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
        hosted = services_of(home.ax).connection.is_hosting
        try:
            home.ax.close()
        finally:
            files = _files(folder)
            # A process that took over at once has changed the files already.
            self._files_at_close[folder] = (
                files if hosted and not Home(folder).host_address.exists() else None
            )


def _files(folder: Path) -> object:
    """A host writes its address, and a commit ends in the database or its log."""
    home, found = Home(folder), []
    for file in (home.host_address, home.database, Path(f"{home.database}.wal")):
        with suppress(OSError):
            found.append((file.name, (status := file.stat()).st_mtime_ns, status.st_size))
    return found
