"""The ways back for a home that is not open: a salvage of what can be read, and a backup put in its place."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from axiom_nb.host import machines
from axiom_nb.host.attaching import address
from axiom_nb.host.upkeep import backups
from axiom_nb.model.errors import Conflict, HomeError, InvalidInput, NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform import folders, interrupts
from axiom_nb.platform.locks import try_lock
from axiom_nb.store import Store, acknowledged, checks
from axiom_nb.store.salvage import salvage as salvage_database


def salvage(home: Home, folder: Path) -> list[str]:
    """Makes a new home, and says what it lacks. The old one is only read."""
    with _alone_with(home), backups.new_home(home, folder, StopFlag()) as draft:
        return salvage_database(home.database, draft.database, time.time_ns() // 1000)


def restore(home: Home, backup: Home) -> Path | None:
    """Returns the folder that now holds what the home had, if it had anything. The backup stays as it is."""
    if any(backup.folder.is_relative_to(part) for part in _parts(home)) or backup.folder == home.folder:
        raise InvalidInput(f"{backup.folder} is part of what would be replaced. Move it out of the home.")
    with _alone_with(home):
        draft = Home(Path(tempfile.mkdtemp(prefix=".restoring-", dir=home.folder)))
        try:
            _copy_and_check(backup, draft)
            with interrupts.deferred():
                kept = _set_aside(home)
                # The database last, so that no crash leaves it without its files.
                for part in reversed(_parts(draft)):
                    if part.exists():
                        part.rename(home.folder / part.name)
                backups.sync(home.folder)
        finally:
            folders.remove(draft.folder)
    return kept


def _copy_and_check(backup: Home, draft: Home) -> None:
    # A backup that has never been opened may be on a disk that cannot be written to.
    with _alone_with(backup) if backup.host_lock.exists() else nullcontext():
        for part in (*_database_files(backup), *backups.parts(backup)):
            backups.copy(part.resolve(), draft.folder / part.name, StopFlag())
    try:
        for file in filter(Path.exists, _database_files(draft)):
            file.chmod(0o600)
        with closing(Store(draft.database)) as store:
            fault = next(iter(checks.unreadable_tables(store, StopFlag()).values()), None)
    except HomeError as error:
        fault = str(error).replace(str(draft.folder), str(backup.folder))
    if fault:
        raise HomeError(f"The backup {backup.folder} cannot be used, so nothing was changed. {fault}")
    for path in draft.folder.rglob("*"):
        backups.sync(path)


def _set_aside(home: Home) -> Path | None:
    """A home may be a folder of the user's, so only its own parts move. They are a home again there."""
    if not (parts := [part for part in _parts(home) if os.path.lexists(part)]):
        return None
    prefix = f"{home.folder.name}.replaced-{time.strftime('%Y%m%d-%H%M%S')}-"
    kept = Path(tempfile.mkdtemp(prefix=prefix, dir=home.folder.parent))
    (kept / ".gitignore").write_text("*\n")
    for part in parts:
        shutil.move(part, kept / part.name)
    backups.sync(kept)
    return kept


def _database_files(home: Home) -> list[Path]:
    """With the logs that DuckDB keeps during a checkpoint."""
    logs = home.folder.glob(f"{acknowledged.log_of(home.database).name}*")
    return [home.database, *logs, acknowledged.note_of(home.database)]


def _parts(home: Home) -> list[Path]:
    return [*_database_files(home), *backups.parts(home), home.attempts, home.workers]


def require_home(home: Home) -> None:
    if not home.database.is_file():
        raise NotFound(f"There is no home at {home.folder}: it has no {home.database.name}.")


@contextmanager
def _alone_with(home: Home) -> Iterator[None]:
    if not (lock := try_lock(home.host_lock)):
        host = address.read(home) or "another process"
        raise Conflict(f"The home {home.folder} is open in {host}. Close it in every process, and try again.")
    try:
        machines.refuse_if_hosted_elsewhere(home)
        yield
    finally:
        lock.release()
