"""The part of the facade that backs a home up, and removes its old history."""

import os
from pathlib import Path

from axiom_nb.client.base import Base
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_path
from axiom_nb.model.times import Duration, duration_us
from axiom_nb.settings import kept_us


class Pruned(Record):
    runs: int
    events: int
    # Of sources.
    polls: int
    # Executed notebooks, tables and files. A dry run does not count them.
    files: int
    # Why old events were kept, if any were.
    note: str | None


class Keeping(Base):
    def backup(self, folder: str | os.PathLike[str]) -> Path:
        """Copies the home, as of one moment and while it runs, to a new folder. The copy is a home."""
        self._ask("backup", folder=str(path := as_path(folder)))
        return path

    def prune(self, older_than: Duration | None = None, *, dry_run: bool = False) -> Pruned:
        """Removes the runs that ended that long ago, their files, and the old events that no run can need.

        The default is the setting `keep_days`.
        """
        if (age_us := kept_us(self._home) if older_than is None else duration_us(older_than)) is None:
            raise InvalidInput(
                "Say what is old, as in older_than='P90D' (--older-than P90D), or set keep_days under "
                f"[history] in {self._home.settings}."
            )
        if age_us < 0:
            raise InvalidInput(f"older_than cannot be negative, as {older_than!r} is.")
        return Pruned(self._ask("prune", age_us=age_us, dry_run=bool(dry_run)))


def as_path(given: object) -> Path:
    """Absolute, since the host may have another working folder."""
    return require_path(given).resolve()
