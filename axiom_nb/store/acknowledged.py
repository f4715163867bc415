"""Records a home's last commit outside its database, so that lost commits can be detected."""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from axiom_nb.model.times import SECOND_US, to_iso
from axiom_nb.platform import posix


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def note_of(database: Path) -> Path:
    return database.with_suffix(".acknowledged")


class Note(Struct, frozen=True):
    """The last commit that a home acknowledged."""

    database: Path
    n: int
    at_us: int
    # If the log is whole and the commit is still missing, the log has been damaged rather than cut short.
    log_is_whole: bool

    def shortfall(self, last: int) -> str | None:
        """Says what is missing from a home whose last commit is `last`."""
        if self.n <= last:
            return None
        return (
            f"The home {self.database.parent} has fewer commits than it once acknowledged: its history had "
            f"reached number {self.n:,} at {to_iso(self.at_us)}, and what can be read ends at {last:,}."
        )


def read(database: Path) -> Note:
    n = seconds = log_bytes = found_bytes = 0
    with suppress(OSError, ValueError):
        n, seconds, log_bytes = map(int, note_of(database).read_bytes().split())
        found_bytes = log_of(database).stat().st_size
    return Note(database, n, seconds * SECOND_US, 0 < log_bytes <= found_bytes)


class Acknowledged:
    """The note is never synced. A power cut can leave it behind the database, but never ahead."""

    def __init__(self, database: Path) -> None:
        self._descriptor = os.open(note_of(database), os.O_WRONLY | os.O_CREAT, 0o666)

    def note(self, n: int, log_bytes: int) -> None:
        try:
            posix.write_at(self._descriptor, b"%20d %20d %20d\n" % (n, time.time(), log_bytes), 0)
        except OSError:  # The commit itself is safe.
            return

    def close(self) -> None:
        os.close(self._descriptor)
