"""Knows whether the database and its log are still the files that DuckDB opened.

DuckDB never checks. It would go on writing to deleted files, and remove any log that has its own log's name.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path

from axiom_nb.model.errors import HomeError, HomeLost
from axiom_nb.platform import forks, locks, posix
from axiom_nb.platform.pins import Pin, home_lost
from axiom_nb.store.acknowledged import log_of

# DuckDB's three headers, which change with each checkpoint and at no other time.
_HEADER_BYTES = 3 * 4096


class Ownership:
    """Call `before_writing` and `after_writing` around every write. Each costs a commit one `stat`."""

    def __init__(self, database: Path) -> None:
        self._pin, self._log_name = Pin(database, os.O_RDWR), os.fspath(log_of(database))
        self._lock = threading.Lock()
        self._writers = 0
        self._is_lost = self._is_closed = False
        # If the log is lost, commits are only in memory until the next checkpoint.
        self.log_is_lost = False
        self._modified, self._header, self._log = 0, self._read_header(), self._find_log()
        forks.keep_from_children(self._pin.descriptor)
        locks.keep_locked(self._pin.descriptor)

    @property
    def log_bytes(self) -> int:
        return self._log.st_size if self._log else 0

    def before_writing(self) -> None:
        with self._lock:
            self._check()
            self._writers += 1

    def after_writing(self, is_commit: bool = False) -> None:
        with self._lock:
            self._writers -= 1
            old, new = self._log, self._find_log()
            is_same = old and new and old.st_ino == new.st_ino and old.st_size <= new.st_size
            if not (is_same and is_commit):
                self._is_lost |= self._pin.status() is None
                if self._is_lost:
                    raise home_lost(self._pin.path.parent)
                if (header := self._read_header()) != self._header:
                    self._header, self.log_is_lost = header, False
                elif not is_same and (old or (is_commit and not new)):
                    self.log_is_lost = True
            self._log = new

    def check(self) -> None:
        with self._lock:
            self._check()

    def checkpointed(self) -> None:
        """A checkpoint that had nothing to save leaves the header as it was."""
        self.log_is_lost = False

    def give_up(self) -> None:
        """Marks the files as lost, so that nothing more is written."""
        self._is_lost = True

    def close(self) -> None:
        """Call this after DuckDB has closed the file."""
        with self._lock:
            with suppress(HomeLost):
                self._check()
            is_replaced = self._pin.status() is None or self._read_header() != self._header
            log = self._find_log()
            if self._is_lost and is_replaced and log and self._log and os.path.samestat(log, self._log):
                # Our log must not be replayed into the database that took the place of ours.
                with suppress(OSError):
                    os.rename(self._log_name, f"{self._log_name}.orphaned")
            locks.stop_keeping_locked(self._pin.descriptor)
            forks.forget(self._pin.descriptor)
            self._pin.close()
            self._is_closed = True

    def _check(self) -> None:
        if self._is_closed:
            raise HomeError(f"{self._pin.path} has been closed.")
        if (status := self._pin.status()) is None:
            self._is_lost = True
        elif status.st_mtime_ns != self._modified and not self._writers and not self._is_lost:
            # Copying another database over this one keeps the inode.
            self._modified, self._is_lost = status.st_mtime_ns, self._read_header() != self._header
        if self._is_lost:
            raise home_lost(self._pin.path.parent)

    def _read_header(self) -> bytes:
        return posix.read_at(self._pin.descriptor, _HEADER_BYTES, 0)

    def _find_log(self) -> os.stat_result | None:
        try:
            return os.stat(self._log_name)
        except OSError:
            return None
