"""What a parent's state depends on, so that it is used only where a new kernel would reach the same."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# These are imported ahead from wherever they are, and their files are watched.
OURS = ("axiom_nb", "_axiom_stand_ins")
# jemalloc, which Arrow brings, carries on without this thread after a fork.
_HARMLESS_THREAD = "jemalloc_bg_thd"


def stamp(path: str) -> list[int] | None:
    """Changes when the file does, or when an entry is added to the folder or removed from it."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ino, status.st_mtime_ns, status.st_size]


def files_of(modules: set[str]) -> Iterator[tuple[str, str]]:
    for name in modules:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and os.path.isabs(file):
            yield name, file


class Dependencies:
    def __init__(self) -> None:
        self.imported: list[str] = []
        # Why kernels must not be forked from this process.
        self.unsafe: str | None = None
        self.listed_variables = self.has_untested = False
        self._variables: set[str] = set()
        self._modules: set[str] = set()
        self._stamps: dict[str, list[int] | None] = {}
        self._descriptors = os.listdir("/proc/self/fd")
        sites = [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
        self._sites = {*sites, *site.getsitepackages(), site.getusersitepackages()}
        self._library = os.path.dirname(os.__file__), sysconfig.get_config_var("DESTSHARED") or os.__file__
        # Installing, upgrading or removing a package changes its folder's entries.
        self.watch(sys.executable, *self._sites)

    def watch(self, *paths: str | os.PathLike[str]) -> None:
        self._stamps.update({os.path.abspath(path): stamp(os.fspath(path)) for path in paths})

    def is_installed(self, file: str) -> bool:
        return file.startswith(tuple(folder + os.sep for folder in (*self._sites, *self._library)))

    def is_library(self, top: str) -> bool:
        """Asking does not count as depending on the answer, since each kernel imports the others itself."""
        modules = self._modules.copy()
        spec = importlib.util.find_spec(top) if top.isidentifier() and top != "__main__" else None
        self._modules = modules
        place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        return bool(place and (top in OURS or place in ("built-in", "frozen") or self.is_installed(place)))

    def find_spec(self, name: str, *_: object) -> None:
        """As the first of Python's finders, it hears of each module that is looked for."""
        if "." not in name:
            self._modules.add(name)

    @contextmanager
    def recording(self) -> Iterator[None]:
        dependencies, plain = self, type(os.environ)

        class Recorded(plain):  # type: ignore[misc,valid-type]
            def __getitem__(self, name: str) -> Any:
                dependencies._variables.add(os.fsdecode(name))
                return super().__getitem__(name)

            def __iter__(self) -> Any:
                dependencies.listed_variables = True
                return super().__iter__()

        os.environ.__class__ = Recorded
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            os.environ.__class__ = plain

    def begin_libraries(self) -> None:
        """A kernel imports ipykernel before its folder is on the path, so nothing there can shadow that."""
        self._modules.clear()
        self._variables.clear()
        self.watch(*(file for _, file in files_of(set(sys.modules)) if not self.is_installed(file)))

    def facts(self) -> dict[str, Any]:
        # The kernel's folder comes after the standard library on the path.
        modules = self._modules - set(getattr(sys, "stdlib_module_names", ()))
        others = [
            path for path in sys.path if path not in self._sites and not self.is_installed(path + os.sep)
        ]
        return {
            "unsafe": self.unsafe or self._shared(),
            "imported": self.imported,
            "variables": sorted(self._variables),
            "modules": sorted(modules),
            "absent": sorted(modules - sys.modules.keys()),
            "folders": others,
            "stamps": self._stamps,
        }

    def _shared(self) -> str | None:
        """A child would lose the parent's threads, and share its open files."""
        # OpenBLAS ends its threads at a fork, and starts them again when they are needed.
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join(0.2)
        for task in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
            with suppress(OSError), open(f"/proc/self/task/{task}/comm") as name:
                if name.read().strip() != _HARMLESS_THREAD and not _is_ending(task):
                    return "an import started a thread"
        if len(os.listdir("/proc/self/fd")) > len(self._descriptors):
            return "an import left a file open"
        return None


def _is_ending(task: str) -> bool:
    """A thread that has been joined is listed for a moment more."""
    threading.Event().wait(0.2)
    return not os.path.exists(f"/proc/self/task/{task}")
