"""File locks, which the system frees however a process ends."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from axiom_nb.platform import forks


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor: int | None = descriptor

    def is_at(self, path: Path) -> bool:
        """If not, its file has been deleted or replaced, and another process can take the lock there."""
        with suppress(OSError):
            return self._descriptor is not None and os.path.samestat(
                os.fstat(self._descriptor), os.stat(path)
            )
        return False

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            forks.forget(descriptor)
            # Said outright, since a child that is between fork and exec still holds the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def try_lock(path: Path, create: bool = True) -> Lock | None:
    """None if another holds it."""
    descriptor = forks.keep_from_children(os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o600))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        forks.forget(descriptor)
        os.close(descriptor)
        return None
    return Lock(descriptor)
