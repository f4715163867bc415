"""The checkpoints of one notebook in one run, as files in the home.

    checkpoints/RUN/STEP/000003.checkpoint    one for each finished cell
    checkpoints/RUN/STEP/folder/              `current_step().folder`
    chunks/DIGEST                             the variables' bytes, shared by all runs

A checkpoint's first line is a `Header`. The rest is compressed JSON, encrypted if the home has secrets.
The chunks are on disk before the checkpoint that names them appears, so a kill leaves a whole list.
"""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypedDict

from axiom_nb import secrets, values
from axiom_nb.actions.current import STEP_FOLDER_VARIABLE
from axiom_nb.actions.notebook.checkpoints.chunks import (
    Chunks,
    Cipher,
    Damaged,
    make_folder,
    write_durably,
)
from axiom_nb.actions.notebook.checkpoints.records import (
    CannotResume,
    Cell,
    Checkpoint,
    CheckpointFailed,
    State,
    Summary,
)
from axiom_nb.model import remedies
from axiom_nb.model.errors import SecretUnreadable
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.platform import folders
from axiom_nb.platform.locks import locked

# Beside the checkpoints, once the setting has removed their variables.
EXPIRED = "expired"
_FORMAT = 1
# The injected parameters name the home, which is elsewhere on a Dask worker and after a move.
_HOME = "\0home\0"
_SUMMARY_CHARACTERS = 200


class Header(TypedDict):
    """What upkeep can read without the key."""

    format: int
    is_encrypted: bool
    # The names of the files that it needs, in `Home.chunks` and in `Home.files`.
    chunks: list[str]
    files: list[str]


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        header: Header = json.loads(file.readline())
    return header


class Checkpoints:
    def __init__(self, home: Home, run_id: str, step: str = "") -> None:
        self.home, self.run_id, self.step = home, run_id, step
        name = hashlib.sha256(step.encode()).hexdigest()[:16] if step else "notebook"
        self._folder = home.checkpoints.absolute() / run_id / name

    @property
    def environment(self) -> dict[str, str]:
        """The variables that make `current_step().folder` last for the run."""
        return {STEP_FOLDER_VARIABLE: str(self._folder / "folder")}

    @property
    def is_expired(self) -> bool:
        return (self._folder / EXPIRED).exists()

    def all(self) -> list[Checkpoint]:
        """One for each finished cell, in order. Raises `CannotResume` if one cannot be read."""
        return [self._checkpoint(position) for position in range(self._count())]

    def append(
        self, position: int, cell: Cell, record: Json, state: State, cipher: Cipher | None
    ) -> Checkpoint:
        checkpoint = Checkpoint(cell, record, state, cipher is not None)
        with self._changing():
            if self._count() != position:
                raise CheckpointFailed("Another attempt has changed this run's checkpoints meanwhile.")
            self._write_checkpoint(position, checkpoint)
        return checkpoint

    def keep(self, count: int) -> None:
        """Drops all but the first `count`."""
        with self._changing():
            for path in reversed(self._paths()):
                if int(path.stem) >= count:
                    path.unlink()
            if not count:
                (self._folder / EXPIRED).unlink(missing_ok=True)

    def keep_unchanged(self, cells: Sequence[Cell]) -> int:
        """Drops the checkpoints from the first changed cell on, and returns how many are left.

        A cell that has only moved, or gained the tag `setup`, has not changed.
        """
        count = 0
        for old, cell in zip(self.all(), cells, strict=False):
            if old.cell.source != cell.source or (old.cell.is_setup and not cell.is_setup):
                break
            if old.cell != cell:
                with self._changing():
                    self._write_checkpoint(count, Checkpoint(cell, old.record, old.state, old.is_encrypted))
            count += 1
        self.keep(count)
        return count

    def copy_from(self, other: "Checkpoints", count: int) -> None:
        """Starts a fork with the first `count` checkpoints of the other run, unless it has started."""
        draft = self._folder.with_name(f".draft-{self._folder.name}")
        with self.holding_chunks():
            if self._folder.exists():
                return
            folders.remove(draft)
            make_folder(draft)
            for path in other._paths()[:count]:
                write_durably(draft / path.name, [path.read_bytes()])
            if count and (other._folder / "folder").is_dir():
                shutil.copytree(other._folder / "folder", draft / "folder", symlinks=True)
            if count and other.is_expired:
                write_durably(draft / EXPIRED, [])
            folders.sync(draft)
            draft.rename(self._folder)
            folders.sync(self._folder.parent)

    def remove(self) -> None:
        """The chunks that only these checkpoints needed go at the next upkeep."""
        if self._folder.exists():
            self.keep(0)
            folders.remove(self._folder)
        with suppress(OSError):
            self._folder.parent.rmdir()

    def note(self) -> Json:
        """What `write_note` last wrote, or None."""
        return self._read(path)[0] if (path := self._folder / "note").exists() else None

    def write_note(self, note: Json) -> None:
        """Keeps one record beside the checkpoints. A fork does not inherit it."""
        with self._changing():
            self._write(self._folder / "note", note, self.cipher(), [])

    def files(self) -> list[Path]:
        """All that another home needs to go on. A checkpoint comes after the files that it names."""
        own = [*self._paths(), *self._folder.glob("note"), *self._folder.glob(EXPIRED)]
        headers = [read_header(path) for path in own if path.name != EXPIRED]
        named = {self.home.chunks.absolute() / name for each in headers for name in each["chunks"]}
        named |= {self.home.files.absolute() / name for each in headers for name in each["files"]}
        found = [*sorted(named), *sorted((self._folder / "folder").rglob("*")), *own]
        return [path for path in found if path.is_file()]

    def summaries(self, count: int | None = None) -> list[Summary]:
        """The variables after the first `count` cells, or after all, less those that show a secret."""
        if not (checkpoint := self.last(count)):
            return []
        mask = secrets.mask_of(self.home)
        return [
            Summary(
                name, kind, text if len(text) <= _SUMMARY_CHARACTERS else f"{text[:_SUMMARY_CHARACTERS]}…"
            )
            for name, kind, text in checkpoint.state["summaries"]
            if mask.text(text) == text
        ]

    def variables(self, count: int | None = None) -> dict[str, Any]:
        """The variables after the first `count` cells, or after all, less those that hold a secret."""
        from axiom_nb.actions.notebook.checkpoints.inspection import variables

        return variables(self, count)

    def loading_code(self, count: int | None = None) -> str:
        """The source of a cell that loads those variables into the kernel that runs it."""
        from axiom_nb.actions.notebook.checkpoints.inspection import loading_code

        return loading_code(self, self._count() if count is None else count)

    def last(self, count: int | None = None) -> Checkpoint | None:
        count = self._count() if count is None else min(count, self._count())
        return self._checkpoint(count - 1) if count else None

    def cipher(self, is_encrypted: bool | None = None) -> Cipher | None:
        """For reading what is or is not encrypted. Without an argument, for writing."""
        if not (secrets.names(self.home) if is_encrypted is None else is_encrypted):
            return None
        try:
            return Cipher(secrets.key_file(self.home))
        except (OSError, ValueError) as error:
            raise SecretUnreadable(
                f"Checkpoints are encrypted with the key {secrets.key_file(self.home)}, which cannot be "
                f"read: {error}. Put it back, or point ${secrets.KEY_VARIABLE} at it."
            ) from None

    def chunks(self, cipher: Cipher | None) -> Chunks:
        return Chunks(self.home.chunks.absolute(), cipher)

    @contextmanager
    def holding_chunks(self) -> Iterator[None]:
        """Meanwhile upkeep removes no chunk, so a new checkpoint can rely on those that are there."""
        make_folder(self.home.chunks)
        with locked(self.home.chunks, shared=True):
            yield

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.holding_chunks():  # A backup can then keep all checkpoints from changing.
            make_folder(self._folder)
            with locked(self._folder):
                yield
                folders.sync(self._folder)

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.checkpoint"))

    def _path(self, position: int) -> Path:
        return self._folder / f"{position:06}.checkpoint"

    def _count(self) -> int:
        return int(paths[-1].stem) + 1 if (paths := self._paths()) else 0

    def _checkpoint(self, position: int) -> Checkpoint:
        content, is_encrypted = self._read(self._path(position))
        number, source, is_setup = content["cell"]
        cell = Cell(number, source.replace(_HOME, repr(str(self.home.folder))), is_setup)
        return Checkpoint(cell, content["record"], content["state"], is_encrypted)

    def _write_checkpoint(self, position: int, checkpoint: Checkpoint) -> None:
        cell, cipher = checkpoint.cell, self.cipher(checkpoint.is_encrypted)
        cell = cell._replace(source=cell.source.replace(repr(str(self.home.folder)), _HOME))
        content = {"cell": cell, "record": checkpoint.record, "state": checkpoint.state}
        self._write(self._path(position), content, cipher, checkpoint.state["chunks"])

    def _write(self, path: Path, content: Any, cipher: Cipher | None, digests: list[str]) -> None:
        chunks = self.chunks(cipher)
        header: Header = {
            "format": _FORMAT,
            "is_encrypted": cipher is not None,
            "chunks": [chunks.path(digest).name for digest in digests],
            "files": sorted({file.name for _, file in values.stored_in(content, self.home)}),
        }
        body = zlib.compress(json.dumps(content).encode(), 1)
        write_durably(
            path, [f"{json.dumps(header)}\n".encode(), *(cipher.encrypt(body) if cipher else [body])]
        )

    def _read(self, path: Path) -> tuple[Any, bool]:
        try:
            line, _, body = path.read_bytes().partition(b"\n")
            if (header := json.loads(line))["format"] != _FORMAT:
                raise Damaged("a newer version of Axiom NB wrote it")
            cipher = self.cipher(header["is_encrypted"])
            return json.loads(zlib.decompress(cipher.decrypt(body) if cipher else body)), cipher is not None
        except SecretUnreadable as error:
            raise CannotResume(f"{error} {remedies.THEN_RETRY_IT}") from None
        except (OSError, ValueError, LookupError, TypeError, zlib.error, Damaged) as error:
            raise CannotResume(
                f"The checkpoint {path} cannot be read: {error}. Put it back from a backup "
                f"{remedies.AND_RETRY}, or start a new run."
            ) from None
