"""Removes the checkpoints of runs that are gone or old, and then the chunks that no checkpoint needs."""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from axiom_nb.actions.notebook.checkpoints.chunks import locked, sync_folder, write_durably
from axiom_nb.actions.notebook.checkpoints.store import EXPIRED, read_header
from axiom_nb.model.home import Home
from axiom_nb.platform import folders

# A home may be a folder of the user's, so only files and folders that we made are ever touched.
_CHUNK = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|\.draft-\w+")
_RUN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def runs_with_checkpoints(home: Home) -> list[str]:
    return [folder.name for folder in home.checkpoints.glob("*") if _RUN.fullmatch(folder.name)]


def remove_checkpoints(home: Home, gone: Collection[str], expired: Collection[str] = ()) -> int:
    """Returns how many chunks went. An expired run keeps its list of finished cells, and loses the rest."""
    if not home.chunks.is_dir() and not gone:
        return 0
    with locked(home.chunks, alone=True):
        for run_id in gone:
            folders.remove(home.checkpoints / run_id)
        for run in (home.checkpoints / run_id for run_id in expired):
            if run.is_dir() and not (run / EXPIRED).exists():
                write_durably(run / EXPIRED, [])
                sync_folder(run)
                for folder in run.glob("*/folder"):
                    folders.remove(folder)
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


def holding_chunks(home: Home) -> AbstractContextManager[None]:
    """Meanwhile no chunk is removed, so a copy of the home has all that its checkpoints need."""
    return locked(home.chunks, alone=False) if home.chunks.is_dir() else nullcontext()


def _named(home: Home, kind: str) -> Iterator[str]:
    for run in (home.checkpoints / run_id for run_id in runs_with_checkpoints(home)):
        if kind == "files" or not (run / EXPIRED).exists():
            paths: list[Path] = [*run.glob("*/*.checkpoint"), *run.glob("*/note")]
            for path in paths:
                # It has just been dropped, or is damaged and cannot be used anyway.
                with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
                    yield from read_header(path)["chunks" if kind == "chunks" else "files"]
