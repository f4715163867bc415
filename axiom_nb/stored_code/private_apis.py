"""The private attributes of IPython and importlib that this package reads. A test fails if one changes."""

import os
from contextlib import suppress
from typing import Any


def executed_cells(shell: Any) -> dict[str, int]:
    """The execution count of each cell that the shell has compiled, by the file name in its code."""
    return dict(shell.compile._filename_map)


def was_autoreloaded(shell: Any, module: str, file: str) -> bool:
    """Whether `%autoreload` has applied the file as it is now."""
    magics = shell.magics_manager.registry.get("AutoreloadMagics")
    # If IPython changes, the module counts as stale, which warns.
    with suppress(OSError, AttributeError):
        seen, failed = magics._reloader.modules_mtimes, magics._reloader.failed
        return file not in failed and bool(seen.get(module) == os.stat(file).st_mtime)
    return False


def was_imported(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a module whose import has ended."""
    return getattr(namespace.get("__spec__"), "_initializing", None) is False
