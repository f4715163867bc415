"""Digests of the files that an action reads."""

import glob
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import xxhash

from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import InvalidInput

MOST_FILES = 100_000
# A file system's clock is coarse, so a file this new may change again and keep its times.
_SETTLED_NS = 2_000_000_000
# Jupyter, Python and git write these beside the user's own files.
_NOT_DATA = {".ipynb_checkpoints", "__pycache__", ".git"}


def path_digest(path: str, home: Path, most: int = MOST_FILES) -> str | None:
    """Of a file's content, or of the names and contents in a folder. None if there is nothing there."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISDIR(status.st_mode):
        return _file_digest(path, status)
    if len(files := list(islice(_files_in(path, home), most + 1))) > most:
        raise InvalidInput(f"{path} holds more than {most:,} files")
    return digest({os.path.relpath(file, path): path_digest(file, home) for file in files})


def pattern_digests(pattern: str, folder: str, home: Path) -> dict[str, str | None]:
    """For each path that matches. A name such as `report[1].csv` also matches itself."""
    found = glob.iglob(pattern, root_dir=folder, recursive=True)
    if len(names := {pattern, *islice(found, MOST_FILES + 1)}) > MOST_FILES + 1:
        raise InvalidInput(f"{pattern} matches more than {MOST_FILES:,} files")
    paths = {name: os.path.join(folder, name) for name in names if _NOT_DATA.isdisjoint(name.split(os.sep))}
    is_ours = {name: name != pattern and Path(path).is_relative_to(home) for name, path in paths.items()}
    digests = {name: path_digest(path, home) for name, path in paths.items() if not is_ours[name]}
    return {name: found for name, found in digests.items() if found}


def _files_in(folder: str, home: Path) -> Iterator[str]:
    seen = {str(home)}
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(set(folders) - _NOT_DATA)
        yield from (os.path.join(parent, file) for file in files)


def _file_digest(path: str, status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device might never end.
        return None
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _read(path)
    return _read_once(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _read(path: str, *_state: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


_read_once = lru_cache(maxsize=2 * MOST_FILES)(_read)
