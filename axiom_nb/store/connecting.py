"""Opens a database file with DuckDB."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from axiom_nb.model import remedies
from axiom_nb.model.errors import HomeError

WAYS_BACK = (
    "`axiom-nb doctor` checks the home. `axiom-nb restore FOLDER` puts a backup in its place, and "
    "`axiom-nb doctor --salvage FOLDER` makes a new home from what can be read."
)
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.2.0",
    # A checkpoint compresses the journal's rows, most of which are about to be folded away.
    "checkpoint_threshold": "64MB",
    "allowed_configs": ["max_vacuum_tasks", "memory_limit"],
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}
# A host that was just killed can hold the file for a moment after it has released the host lock.
_LOCK_TIMEOUT_S = 5


@contextmanager
def connected(path: Path | None, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """Closing the connection makes no checkpoint, since by then the files may belong to another home."""
    with ExitStack() as stack:
        name = str(path or ":memory:")
        if path and {"?", "\\"} & set(name):
            name = stack.enter_context(_plain_name(path))
        connection = stack.enter_context(_connect(name, path, read_only))
        connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        yield connection


def _connect(name: str, path: Path | None, read_only: bool) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + _LOCK_TIMEOUT_S
    while True:
        try:
            return duckdb.connect(name, read_only, _SETTINGS)
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise HomeError(f"{path} could not be opened: {error} {WAYS_BACK}") from None
            if time.monotonic() > deadline:
                raise HomeError(
                    f"Another program has {path} open directly. Close it there, and "
                    f"{remedies.QUERY_BESIDE} beside a running engine."
                ) from None
            time.sleep(0.02)


@contextmanager
def _plain_name(path: Path) -> Iterator[str]:
    """Links the file under a simple name.

    DuckDB takes a "?" for the start of a URL's query, and a backslash for "/".

    It also resolves links, unless `realpath` fails. That fails for the parent of a removed folder, which
    Linux can still reach through the folder's descriptor.
    """
    if sys.platform != "linux":
        raise HomeError(
            f"DuckDB cannot use {path}, which has a '?' or a backslash in it. Rename that folder."
        )
    # A `TemporaryDirectory` is not used, since a forked child would remove it as it exits.
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder := tempfile.mkdtemp(prefix="axiom-"), ignore_errors=True)
        removed = tempfile.mkdtemp(dir=path.parent)
        stack.callback(os.close, descriptor := os.open(removed, os.O_RDONLY))
        os.rmdir(removed)
        os.symlink(f"/proc/self/fd/{descriptor}/..", f"{folder}/home")
        yield f"{folder}/home/{path.name}"
