"""The writer's store, with its background folding. It is opened again after a failure."""

from collections.abc import Mapping
from contextlib import suppress

from axiom_nb.host.writer.projector import Projector
from axiom_nb.model.errors import HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.platform.pins import Pin
from axiom_nb.store import Store


class NotStored(HomeError):
    """A commit failed, and nothing of it is on disk."""


class MaybeStored(HomeError):
    """A commit failed, and there is no telling whether it is on disk."""


class Storage:
    def __init__(self, home: Home) -> None:
        self._path = None if home.in_memory else home.database
        self._open()
        self._pin = self._path and Pin(self._path)

    def append(self, n: int, facts: Mapping[str, object]) -> int:
        """Returns the size of the facts. After an error, this checks whether DuckDB had committed."""
        try:
            size = self.store.append(n, facts)
        except HomeLost:
            raise
        except Exception as error:
            if self._is_stored(n, error):
                return 0
            if isinstance(error, HomeError):
                self._has_failed = True
                raise NotStored(str(error)) from error
            raise
        self._projector.written()
        return size

    def check(self, thoroughly: bool = False) -> None:
        """Raises `HomeLost` unless the files are still ours."""
        if self._pin and (thoroughly or not self._is_open):
            self._pin.check()
        self.store.check_files(thoroughly)

    def repair(self) -> None:
        """DuckDB refuses all work on a file after some failures."""
        try:
            self.store.last_stored()
        except HomeError:
            self._has_failed = True
        if self._has_failed:
            self._reopen()
        self.store.fold()

    def close(self) -> None:
        try:
            self._close()
        finally:
            if self._pin:
                self._pin.close()

    def _is_stored(self, n: int, error: Exception) -> bool:
        with suppress(HomeError):
            if self.store.last_stored() < n:
                return False
        try:
            self._reopen()
        except HomeLost:
            raise
        except HomeError:
            raise MaybeStored(str(error)) from error
        return self.store.last >= n

    def _reopen(self) -> None:
        if self._pin:
            self.check()
            self._close()
            self._open()

    def _open(self) -> None:
        self.store = Store(self._path)
        self._projector, self._is_open = Projector(self.store), True
        self._has_failed = False

    def _close(self) -> None:
        self._is_open = False
        try:
            self._projector.close()
        finally:
            self.store.close()
