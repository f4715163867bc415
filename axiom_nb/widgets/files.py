"""The files that a home keeps: executed notebooks, values that are files or tables, and workspaces."""

import os
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from axiom_nb.model.errors import Conflict, InvalidInput, NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.attachments import Attachment
from axiom_nb.widgets.notebook_preview import notebook_preview
from axiom_nb.widgets.text import html_table, parsed, pretty
from axiom_nb.widgets.view import View
from axiom_nb.workers.values import MARKER, replace_stored

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

MOST_FILES = 1000
_FILES_OF_A_VALUE = 20
_CHUNK_BYTES = 2**21


class FilePage(View):
    """Jupyter serves no hidden folder, and a home usually is one, so its files are shown and sent here."""

    kind, label = "file", "File"
    commands = ("read",)

    def __init__(self, ax: "Axiom", path: str, name: str | None = None) -> None:
        """`path` is from the home's folder."""
        super().__init__(ax, path)
        self._path, self._name = path, name or Path(path).name
        self._state: JsonObject = {"version": None}
        self.state()

    def read(self, version: str, offset: int) -> str:
        """The next part of a download in base64, and "" at its end."""
        path, status = self._found()
        if _version(status) != version:
            raise Conflict(f"{self._name} has changed. Download it again.")
        return Attachment(version, self._name, path).part(offset, _CHUNK_BYTES)

    def state(self) -> JsonObject:
        path, status = self._found()
        if (version := _version(status)) != self._state["version"]:
            preview = notebook_preview(path) or Attachment(version, self._name, path).preview()
            self._state = _described(self._name, self._path, status) | {
                "version": version,
                "preview": preview,
            }
        return self._state

    def html(self, state: JsonObject) -> str:
        return html_table(state["name"], ["In the home", "Bytes"], [[state["path"], state["bytes"]]], 1)

    def _found(self) -> tuple[Path, os.stat_result]:
        home = self.ax._home
        path = Path(os.path.realpath(home.folder / self._path))
        if not any(
            path.is_relative_to(each.resolve()) for each in (home.notebooks, home.files, home.workspaces)
        ):
            raise InvalidInput(f"{self._name} is not in the home's notebooks, files or workspaces.")
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise NotFound(f"{self._name} has been deleted, or cannot be read.")
        return path, path.stat()


def shown_value(ax: "Axiom", stored: str | None) -> JsonObject | None:
    """JSON that a query has read, as text in which each file or table is a phrase, and those files."""
    files: dict[str, JsonObject] = {}

    def phrase(marker: JsonObject, path: Path) -> str:
        is_file = marker[MARKER] == "file"
        name = marker["name"] if is_file else f"table-{marker['digest'][:8]}.parquet"
        files[f"{path.name} {name}"] = _described(name, str(path.relative_to(ax.home)), path.stat())
        return f"<file {name}>" if is_file else f"<table of {marker.get('rows')} rows: {name}>"

    text = pretty(replace_stored(parsed(stored), ax._home, phrase))
    return None if text is None else {"text": text, "files": list(files.values())[:_FILES_OF_A_VALUE]}


def files_under(top: Path, home: Path) -> list[JsonObject]:
    """The first `MOST_FILES`, those nearest the top first. Links and hidden folders are passed over."""
    files: list[JsonObject] = []
    folders = deque([top])
    for _ in range(MOST_FILES):
        if not folders or len(files) >= MOST_FILES:
            break
        with suppress(OSError):  # An action may be at work there.
            for entry in sorted(os.scandir(folders.popleft()), key=lambda entry: entry.name):
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    folders.append(path)
                elif entry.is_file(follow_symlinks=False) and len(files) < MOST_FILES:
                    files.append(
                        _described(str(path.relative_to(top)), str(path.relative_to(home)), entry.stat())
                    )
    return files


def _described(name: str, path: str, status: os.stat_result) -> JsonObject:
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC).isoformat()
    return {
        "name": _sendable(name),
        "path": _sendable(path),
        "bytes": status.st_size,
        "changed_at": changed_at,
    }


def _sendable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()


def _version(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}-{status.st_size}"
