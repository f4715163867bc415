"""The files that a home keeps: executed notebooks, values that are files or tables, and workspaces."""

import os
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from axiom_nb.client import Axiom
from axiom_nb.model.errors import Conflict, InvalidInput, NotFound
from axiom_nb.model.home import Home
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.previews.attachments import Attachment, Preview
from axiom_nb.widgets.previews.notebooks import notebook_preview
from axiom_nb.widgets.runs.published import with_published
from axiom_nb.widgets.text import html_table
from axiom_nb.widgets.view import View

MOST_FILES = 1000


class DatedFile(ReadModel):
    name: str
    path: Annotated[str, doc("Relative to the home's folder.")]
    bytes: int
    changed_at: datetime


class FileState(DatedFile):
    version: Annotated[str, doc("Differs whenever the file does.")]
    cell: Annotated[int | None, doc("The number of a notebook's cell that is running.")]
    preview: Preview


class FilePage(View):
    """Jupyter serves no hidden folder, and a home usually is one, so its files are shown and sent here."""

    kind, label = "file", "File"
    commands = ("read",)

    def __init__(self, ax: Axiom, path: str, name: str | None = None, attempt: int | None = None) -> None:
        """`path` is from the home's folder. The executed copy of an `attempt` is followed while that runs."""
        super().__init__(ax, path)
        self._path, self._name = path, name or Path(path).name
        self._attempt = attempt
        self._state: FileState | None = None
        self.state()

    def read(self, version: str, offset: int) -> str:
        """The next part of a download in base64, and "" at its end."""
        path, status = self._found()
        if _version(status) != version:
            raise Conflict(f"{self._name} has changed. Download it again.")
        return Attachment(self._name, path).part(offset)

    def state(self) -> FileState:
        cell = self._follow_attempt()
        path, status = self._found()
        if not self._state or (self._state.version, self._state.cell) != (_version(status), cell):
            notebook = notebook_preview(path, cell)
            preview = (
                Preview(cells=notebook["cells"], note=notebook["note"])
                if notebook
                else Attachment(self._name, path).preview()
            )
            file = _described(self._name, self._path, status)
            self._state = FileState(**asdict(file), version=_version(status), cell=cell, preview=preview)
        return self._state

    def html(self, state: FileState) -> str:
        return html_table(state.name, ["In the home", "Bytes"], [[state.path, state.bytes]], 1)

    def _follow_attempt(self) -> int | None:
        """Gives the cell that is running."""
        rows = self.query("attempt", attempt=self._attempt) if self._attempt else []
        attempt = with_published(self.ax, rows[0]) if rows else {}
        self.is_moving = bool(attempt) and not attempt["outcome"]
        self._path = attempt.get("notebook") or self._path
        return attempt.get("cell")

    def _found(self) -> tuple[Path, os.stat_result]:
        path = _found(self.services.home, self._path, self._name)
        return path, path.stat()


class ShowsFiles(View):
    """A view with pictures or reports in it, which the front end reads by the command `read`."""

    def read(self, path: str, start: int) -> str:
        """The next part of a file in base64, and "" at its end."""
        return Attachment(path, _found(self.services.home, path, "The file")).part(start)


def _found(home: Home, relative: str, name: str) -> Path:
    path = Path(os.path.realpath(home.folder / relative))
    if not any(path.is_relative_to(each.resolve()) for each in (home.notebooks, home.files, home.workspaces)):
        raise InvalidInput(f"{name} is not in the home's notebooks, files or workspaces.")
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise NotFound(f"{name} has been deleted, or cannot be read.")
    return path


def files_under(top: Path, home: Path) -> list[DatedFile]:
    """The first `MOST_FILES`, those nearest the top first. Links and hidden folders are skipped."""
    files: list[DatedFile] = []
    folders = deque([top])
    for _ in range(MOST_FILES):
        if not folders or len(files) >= MOST_FILES:
            break
        with suppress(OSError):  # An action may be changing the folder.
            for entry in sorted(os.scandir(folders.popleft()), key=lambda entry: entry.name):
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    folders.append(path)
                elif entry.is_file(follow_symlinks=False) and len(files) < MOST_FILES:
                    files.append(
                        _described(str(path.relative_to(top)), str(path.relative_to(home)), entry.stat())
                    )
    return files


def _described(name: str, path: str, status: os.stat_result) -> DatedFile:
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC)
    return DatedFile(_sendable(name), _sendable(path), status.st_size, changed_at)


def _sendable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()


def _version(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}-{status.st_size}"
