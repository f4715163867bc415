"""Backs up, exports, inspects and prunes a home."""

from pathlib import Path

from axiom_nb.model import remedies
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_path
from axiom_nb.model.rows import as_plain
from axiom_nb.model.times import Duration, duration_us
from axiom_nb.protocol.host_requests import (
    BackUp,
    Export,
    GetOpeningWarnings,
    Inventory,
    Prune,
    TakeInventory,
)
from axiom_nb.services.connection import Connection
from axiom_nb.settings import kept_us


class Pruned(Record):
    runs: int
    events: int
    # The polls of sources.
    polls: int
    # Executed notebooks, tables and files. A dry run does not count them.
    files: int
    # Why old events were kept, if any were.
    note: str | None


class Upkeep:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._home = connection, connection.home

    def back_up(self, folder: object) -> Path:
        self._connection.send(BackUp(str(path := as_path(folder))))
        return path

    def export(self, folder: object) -> Path:
        """Writes every view as a Parquet file into a new folder."""
        self._connection.send(Export(str(path := as_path(folder))))
        return path

    def prune(self, older_than: Duration | None, dry_run: bool) -> Pruned:
        if (age_us := kept_us(self._home) if older_than is None else duration_us(older_than)) is None:
            raise InvalidInput(
                f"{remedies.SAY_WHAT_IS_OLD} or set keep_days under [history] in {self._home.settings}."
            )
        if age_us < 0:
            raise InvalidInput(f"older_than cannot be negative, as {older_than!r} is.")
        return Pruned(as_plain(self._connection.send(Prune(age_us, bool(dry_run)))))

    def inventory(self) -> Inventory:
        return self._connection.send(TakeInventory())

    def opening_warnings(self, executes: bool) -> list[str]:
        """What the host found as it opened the home. It keeps them until a process that `executes` asks."""
        return self._connection.session.call(GetOpeningWarnings(executes))


def as_path(given: object) -> Path:
    """The path is made absolute, since the host may have another working folder."""
    return require_path(given).resolve()
