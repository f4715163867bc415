"""File locks, which the system frees however a process ends."""

import fcntl
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from axiom_nb.platform import forks

# A byte far past the end of any file.
_LOCKED_BYTE = 1 << 62


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor: int | None = descriptor

    def is_at(self, path: Path) -> bool:
        """False if the lock's file has been deleted or replaced, so another process can lock that path."""
        with suppress(OSError):
            return self._descriptor is not None and os.path.samestat(
                os.fstat(self._descriptor), os.stat(path)
            )
        return False

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            forks.forget(descriptor)
            # Closing is not enough, since a child that is between fork and exec still holds the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def try_lock(path: Path, create: bool = True) -> Lock | None:
    """Returns None if another process holds the lock."""
    descriptor = forks.keep_from_children(os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o600))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        forks.forget(descriptor)
        os.close(descriptor)
        return None
    return Lock(descriptor)


@contextmanager
def locked(folder: Path, shared: bool = False) -> Iterator[None]:
    """Waits for the folder's lock, and holds it for the block. Many can hold a shared one at once."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile has the descriptor too.
        os.close(descriptor)


def keep_locked(descriptor: int) -> None:
    """Adds a lock that lasts as long as the descriptor to a file that DuckDB has locked. Only Linux can.

    DuckDB's own lock is lost when this process closes any descriptor of the file, as zipping the home does.
    """
    if sys.platform == "linux":
        # The two kinds of lock exclude each other, so DuckDB's lock first gives up one byte.
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _LOCKED_BYTE)
        _set_descriptor_lock(descriptor, fcntl.F_WRLCK)


def stop_keeping_locked(descriptor: int) -> None:
    """Closing is not enough, since a child that is between fork and exec still holds the descriptor."""
    if sys.platform == "linux":
        _set_descriptor_lock(descriptor, fcntl.F_UNLCK)


def _set_descriptor_lock(descriptor: int, kind: int) -> None:
    request = struct.pack("hhqqi4x", kind, os.SEEK_SET, _LOCKED_BYTE, 1, 0)
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, request)
