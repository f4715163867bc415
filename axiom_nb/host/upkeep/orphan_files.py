"""The executed notebooks, tables and files that no row names any more."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.store import Store, removals

# A home may be a folder of the user's, so only names that the engine gives are ever touched.
_FILE = re.compile(r"[0-9a-f]{64}|[0-9a-f]{32}(?=-(array\.npy|object\.pickle)\Z)|\.draft-\w+\Z")
_NOTEBOOK = re.compile(r"\d+-[0-9a-f]{12}\.ipynb\Z")
# What a crash or a refused call left behind. Until then its row may still be on its way.
_ORPHAN_AGE_S = 86_400


def in_use(home: Home, store: Store, stop: StopFlag) -> set[str]:
    """Notebooks by name, and files by digest."""
    from axiom_nb.actions.notebook.checkpoints import upkeep as checkpoints

    store.fold()
    names = {Path(path).name for path in store.read("notebooks_in_use")}
    if next(_ours(home.files, _FILE), None):
        with store.snapshot(stop) as cursor:
            names |= removals.files_in_use(cursor)
    return names | checkpoints.files_in_use(home)


def sweep(home: Home, before: set[str], after: set[str], quiet_since: float) -> int:
    """Deletes what was in use and no longer is, unless it was written again after `quiet_since`."""
    orphaned_by, count = min(quiet_since, time.time() - _ORPHAN_AGE_S), 0
    # Each execution has a notebook of its own, which nothing writes again.
    for folder, pattern, written_by in (
        (home.files, _FILE, quiet_since),
        (home.notebooks, _NOTEBOOK, time.time()),
    ):
        for key, path in _ours(folder, pattern):
            with suppress(FileNotFoundError):
                if key not in after and path.lstat().st_mtime <= (
                    written_by if key in before else orphaned_by
                ):
                    path.unlink()
                    count += 1
    return count


def _ours(folder: Path, pattern: re.Pattern[str]) -> Iterator[tuple[str, Path]]:
    for path in folder.iterdir() if folder.is_dir() else ():
        if found := pattern.match(path.name):
            yield found[0], path
