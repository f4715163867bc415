"""Copies of a running home: a backup, which is itself a home, and its views as Parquet."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from axiom_nb.model.errors import HomeError, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.store import Store, copies
from axiom_nb.store.queries import giving_way


def back_up(home: Home, store: Store, folder: Path, stop: StopFlag) -> None:
    """The checkpoints are of the same moment as the database, so a notebook is never ahead of its run."""
    from axiom_nb.actions.notebook.checkpoints import upkeep as checkpoints

    has_checkpoints = home.chunks.is_dir()
    with (
        checkpoints.without_removals(home) if has_checkpoints else nullcontext(),
        new_home(home, folder, stop, done=[home.checkpoints]) as draft,
        ExitStack() as reading,
    ):
        with checkpoints.unchanging(home) if has_checkpoints else nullcontext():
            copies.begin(snapshot := reading.enter_context(store.snapshot(stop)))
            if has_checkpoints:
                copy(home.checkpoints.resolve(), draft.checkpoints, stop)
        with giving_way():
            copies.copy_database(snapshot, draft.database)


def parts(home: Home) -> list[Path]:
    """What a backup has besides the database."""
    return [
        home.settings,
        home.secrets,
        home.files,
        home.notebooks,
        home.workspaces,
        home.checkpoints,
        home.chunks,
    ]


@contextmanager
def new_home(home: Home, folder: Path, stop: StopFlag, done: Collection[Path] = ()) -> Iterator[Home]:
    """The block writes the database and the parts in `done`. A file is stored before any row names it."""
    if any(folder.is_relative_to(part) for part in parts(home)):
        raise InvalidInput(f"{folder} is inside what would be copied. Name a folder outside the home.")
    with _new_folder(folder) as draft:
        yield Home(draft)
        (draft / ".gitignore").write_text("*\n")
        for part in parts(home):
            if part not in done:
                copy(part.resolve(), draft / part.name, stop)


def export(store: Store, folder: Path, stop: StopFlag) -> None:
    with _new_folder(folder) as draft, store.snapshot(stop) as snapshot, giving_way():
        copies.export_views(snapshot, draft)


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """A private folder to fill, which gets its name only once all of it is on disk."""
    draft = None
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInput(f"{folder} exists already, and is never overwritten. Name a new folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", suffix=".partial", dir=folder.parent))
        yield draft
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.replace(folder)
        sync(folder.parent)
    except OSError as error:
        raise HomeError(f"{folder} could not be written: {error}.") from None
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)


def copy(source: Path, target: Path, stop: StopFlag) -> None:
    """Links stay links. What an action deletes meanwhile is left out, and so are pipes and sockets."""
    if stop.is_set():
        raise HomeError("The backup was stopped, and nothing of it is left.")
    with suppress(FileNotFoundError):
        if source.is_symlink() or source.is_file():
            shutil.copy2(source, target, follow_symlinks=False)
        elif source.is_dir():
            target.mkdir()
            for child in source.iterdir():
                copy(child, target / child.name, stop)


def sync(path: Path) -> None:
    if not path.is_symlink():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
