"""Telling whether a path still leads to the file that was opened there."""

import os
import stat
from pathlib import Path

from axiom_nb.model import remedies
from axiom_nb.model.errors import HomeLost

_INODE_AND_DEVICE = slice(stat.ST_INO, stat.ST_DEV + 1)


class Pin:
    """Keeps the file open, since a new file could otherwise be given the inode of a deleted one."""

    def __init__(self, path: Path, flags: int = os.O_RDONLY) -> None:
        self.path, self._name = path, os.fspath(path)
        self.descriptor = os.open(path, flags)
        self._identity = os.fstat(self.descriptor)[_INODE_AND_DEVICE]

    def status(self) -> os.stat_result | None:
        """Returns None if the file has been deleted, moved or replaced."""
        try:
            found = os.stat(self._name)
        except OSError:
            return None
        return found if found[_INODE_AND_DEVICE] == self._identity else None

    def check(self) -> os.stat_result:
        if (status := self.status()) is None:
            raise home_lost(self.path.parent)
        return status

    def close(self) -> None:
        descriptor, self.descriptor = self.descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)


def home_lost(folder: Path, why: str = "was deleted, moved or replaced while it was open") -> HomeLost:
    return HomeLost(
        f"The home {folder} {why}, so this process has stopped using it. {remedies.OPEN_AGAIN} A call "
        "that was under way then may or may not be in the old home."
    )
