"""Folders that users and their actions fill. A link in one is never followed."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def contents(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Lists the folder and all below it. What vanishes meanwhile, or cannot be read, is skipped."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError):
            yield (path := pending.pop()), (status := os.lstat(path))
            if stat.S_ISDIR(status.st_mode):
                pending += [os.path.join(path, name) for name in os.listdir(path)]


def size_bytes(folder: Path) -> int:
    """The size of the folder's files. A file that has several names counts once."""
    files = (status for _, status in contents(folder) if stat.S_ISREG(status.st_mode))
    return sum({(file.st_dev, file.st_ino): file.st_size for file in files}.values())


def remove(folder: Path) -> None:
    if folder.is_symlink():
        return folder.unlink()
    for path, status in contents(folder):
        if stat.S_ISDIR(status.st_mode):
            with suppress(OSError):  # Package caches make their folders read-only.
                os.chmod(path, 0o700)
    return shutil.rmtree(folder, ignore_errors=True)


def sync(path: Path) -> None:
    """Puts a file's content, or the names in a folder, on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
