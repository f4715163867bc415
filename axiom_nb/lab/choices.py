"""Which homes the user has chosen to keep running."""

import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from axiom_nb.model.errors import HomeError


class Choices:
    """A choice is a file in the user's Jupyter data folder, which holds the home's path.

    The home holds an empty file of the same random name. Neither counts without the other, so nothing in a
    folder can make the choice, and no other home inherits it by taking the same path.
    """

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder / "axiom-nb"

    def kept(self) -> set[Path]:
        return {home for choice, home in self._all() if os.path.exists(home / choice.name)}

    def keep(self, home: Path, wanted: bool) -> None:
        try:
            for choice in [choice for choice, other in self._all() if other == home]:
                choice.unlink(missing_ok=True)
                (home / choice.name).unlink(missing_ok=True)
            if wanted:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (home / (name := f"keep-running-{secrets.token_hex(16)}")).touch()
                (self._folder / name).write_bytes(bytes(home))
        except OSError as error:
            raise HomeError(f"The choice cannot be kept in {error.filename}: {error.strerror}.") from None

    def _all(self) -> Iterator[tuple[Path, Path]]:
        for choice in self._folder.glob("keep-running-*"):
            with suppress(OSError):
                # A file that is still being written is empty.
                if (home := Path(os.fsdecode(choice.read_bytes()))).is_absolute():
                    yield choice, home
