"""What pruning and backups do with the checkpoints of all runs.

Two folders are locked. Whoever changes a checkpoint shares the lock of `Home.chunks`, and a backup shares
that of `Home.checkpoints`. A removal takes both for itself.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal

from axiom_nb.actions.notebook.checkpoints.chunks import make_folder, write_durably
from axiom_nb.actions.notebook.checkpoints.store import EXPIRED, read_header
from axiom_nb.model.home import Home
from axiom_nb.platform import folders
from axiom_nb.platform.locks import locked

# A home may be a folder of the user's, so only files and folders that we made are ever touched.
_CHUNK = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|\.draft-\w+")
_RUN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def runs_with_checkpoints(home: Home) -> list[str]:
    return [folder.name for folder in home.checkpoints.glob("*") if _RUN.fullmatch(folder.name)]


def expire(home: Home, run_id: str) -> None:
    """The run keeps its list of finished cells. The next removal takes its variables and its folder."""
    for folder in (home.checkpoints / run_id).glob("*/"):
        if not (folder / EXPIRED).exists():
            write_durably(folder / EXPIRED, [])
            folders.sync(folder)


def remove_unused(home: Home, gone: Collection[str]) -> int:
    """Removes the checkpoints of the runs that are gone, and returns how many chunks nothing needed."""
    make_folder(home.checkpoints)
    with locked(home.checkpoints), unchanging(home):
        for run_id in gone:
            folders.remove(home.checkpoints / run_id)
        for folder in _lists(home):
            if (folder / EXPIRED).exists():
                folders.remove(folder / "folder")
        needed = set(_named(home, "chunks"))
        unused = [
            path for path in home.chunks.iterdir() if _CHUNK.fullmatch(path.name) and path.name not in needed
        ]
        for path in unused:
            path.unlink()
    return len(unused)


def files_in_use(home: Home) -> set[str]:
    """The digests of the stored tables and files that checkpoints name."""
    return {re.split(r"\W", name)[0] for name in _named(home, "files")}


def without_removals(home: Home) -> AbstractContextManager[None]:
    make_folder(home.checkpoints)
    return locked(home.checkpoints, shared=True)


def unchanging(home: Home) -> AbstractContextManager[None]:
    """Meanwhile no checkpoint is added or dropped, so a notebook waits at the end of its cell."""
    make_folder(home.chunks)
    return locked(home.chunks)


def _lists(home: Home) -> list[Path]:
    return [each for run_id in runs_with_checkpoints(home) for each in (home.checkpoints / run_id).glob("*/")]


def _named(home: Home, kind: Literal["chunks", "files"]) -> Iterator[str]:
    for folder in _lists(home):
        if kind == "files" or not (folder / EXPIRED).exists():
            for path in [*folder.glob("*.checkpoint"), *folder.glob("note")]:
                # It has just been dropped, or is damaged and cannot be used anyway.
                with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
                    yield from read_header(path)[kind]
