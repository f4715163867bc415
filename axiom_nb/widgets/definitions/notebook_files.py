"""The notebooks that a form offers, and the folder that a relative path begins at."""

import os
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

# JupyterLab sets this, because its server's working folder is not the one that the user is looking at.
dashboard_folder: ContextVar[Path | None] = ContextVar("dashboard_folder", default=None)

_MOST_NOTEBOOKS = 500
_MOST_FOLDERS = 500
_SKIPPED = ("node_modules", "site-packages", "__pycache__")


def current_folder() -> Path:
    return dashboard_folder.get() or Path.cwd()


def notebooks_in(folder: Path) -> list[str]:
    """Relative paths, the nearest first. Hidden folders are left out, and the search is bounded."""
    found: list[str] = []
    pending = deque([folder])
    for _ in range(_MOST_FOLDERS):
        if not pending or len(found) >= _MOST_NOTEBOOKS:
            break
        with suppress(OSError):
            for entry in sorted(os.scandir(pending.popleft()), key=lambda each: each.name.casefold()):
                if entry.name.startswith(".") or entry.name in _SKIPPED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(Path(entry))
                elif entry.name.endswith(".ipynb"):
                    found.append(os.path.relpath(entry, folder))
    return found[:_MOST_NOTEBOOKS]
