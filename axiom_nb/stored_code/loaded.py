"""Which text of each of the project's modules this process has loaded, whatever its file says now."""

import hashlib
import marshal
import os
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.machinery import PathFinder
from importlib.util import cache_from_source, decode_source
from types import ModuleType

from axiom_nb.stored_code.analysis.bytecode import outline
from axiom_nb.stored_code.analysis.scopes import innermost, methods_of
from axiom_nb.stored_code.analysis.units import Unit
from axiom_nb.stored_code.modules import is_installed
from axiom_nb.stored_code.private_apis import was_autoreloaded

_AUTORELOAD = "IPython.extensions.autoreload"


@dataclass(frozen=True)
class Version:
    file: str
    text: str
    # The process imported an earlier text of the file, which was never recorded.
    superseded: bool = False

    @cached_property
    def digest(self) -> str:
        return "before " * self.superseded + hashlib.sha256(self.text.encode()).hexdigest()[:16]

    @cached_property
    def unit(self) -> Unit:
        return Unit(self.file, self.text)


_loaded: dict[str, Version] = {}
# For each module, the others that have been loaded again with other code since its own import.
_overtaken: dict[str, set[str]] = {}


def on_disk(file: str) -> Version | None:
    try:
        status = os.stat(file)
        return _read(file, status.st_ctime_ns, status.st_size)
    except (OSError, SyntaxError, UnicodeError):
        return None


@lru_cache(maxsize=4096)
def _read(file: str, *_stamp: int) -> Version:
    with open(file, "rb") as source:
        return Version(file, decode_source(source.read()))


def loaded(name: str) -> Version | None:
    """Returns None unless the module has been imported from a file of the project."""
    if type(module := sys.modules.get(name)) is not ModuleType:
        return None
    if (known := _loaded.get(name)) and known.file == (file := vars(module).get("__file__")):
        if (
            _AUTORELOAD in sys.modules
            and _autoreloaded(name, file)
            and (now := on_disk(file))
            and now != known
            and _agrees(module, now)
        ):
            _record(name, now)
    elif (file := _own_file(name, module)) and (now := on_disk(file)):
        # The import was not observed, so only the module and its cached bytecode can say what was loaded.
        superseded = _cache_is_older(file) and not sys.dont_write_bytecode and not _cache_agrees(now)
        _loaded[name] = Version(file, now.text, superseded or not _agrees(module, now))
    else:
        return None
    return _loaded[name]


def _record(name: str, version: Version) -> None:
    if _loaded.get(name, version) != version:
        for other in list(_loaded):
            _overtaken.setdefault(other, set()).add(name)
    _loaded[name] = version


def changed_after(name: str) -> set[str]:
    return _overtaken.get(name, set()) - {name}


def last_seen() -> list[tuple[str, Version]]:
    """What each module was when it was last looked at."""
    return list(_loaded.items())


def _own_file(name: str, module: object) -> str | None:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return file if isinstance(file, str) and is_own(name, file) else None


def is_own(name: str, file: str) -> bool:
    ours = name.partition(".")[0] in ("axiom_nb", "__main__", "__mp_main__") or name.startswith(
        "axiom_stored_"
    )
    return not ours and file.endswith(".py") and not is_installed(file)


def _autoreloaded(name: str, file: str) -> bool:
    """IPython's autoreload patches functions and constants in place, with no import to observe."""
    shell = sys.modules["IPython"].get_ipython()
    return bool(shell) and was_autoreloaded(shell, name, file)


def _agrees(module: ModuleType, version: Version) -> bool:
    """Whether the text compiles to the functions that the module has."""
    if "@pytest_ar" in (namespace := vars(module)):  # pytest rewrites asserts, so the code differs.
        return True
    values = list(namespace.values())
    classes = (value for value in values if isinstance(value, type) and value.__module__ == module.__name__)
    functions = [
        *map(innermost, filter(callable, values)),
        *(m for each in classes for m in methods_of(each)),
    ]
    codes = [each.__code__ for each in functions if each and each.__code__.co_filename == version.file]
    return {*map(outline, codes)} <= {*map(outline, version.unit.codes)}


def _compiles(version: Version) -> bool:
    try:
        return bool(compile(version.text, version.file, "exec", dont_inherit=True))
    except (SyntaxError, ValueError):
        return False


def _cache_is_older(file: str) -> bool:
    """Whether the file has changed since any process last imported it."""
    try:
        with open(cache_from_source(file), "rb") as cache:
            flags, size = struct.unpack("<4xI4xI", cache.read(16))
            status, written = os.stat(file), os.fstat(cache.fileno()).st_mtime_ns
    except (OSError, struct.error):
        return False
    return not flags and (written < status.st_mtime_ns or size != status.st_size)


def _cache_agrees(version: Version) -> bool:
    """A file may be saved again with no change."""
    try:
        with open(cache_from_source(version.file), "rb") as cache:
            cached = marshal.loads(cache.read()[16:])
        return bool(cached == compile(version.text, version.file, "exec", dont_inherit=True))
    except (OSError, EOFError, SyntaxError, ValueError):
        return False


class _ImportObserver:
    """Reads each of the project's files just before Python imports it. It never finds a module itself."""

    observes_only = True

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        if name.startswith("axiom_nb.") or (path and is_installed(next(iter(path)))):
            return
        if name in sys.modules and target is None:
            return
        spec = PathFinder.find_spec(name, path)
        file = _own_file(name, target) or (spec and spec.origin)
        if not (file and is_own(name, file) and (version := on_disk(file))):
            _loaded.pop(name, None)
        elif target is None or _compiles(version):  # A reload that does not compile changes nothing.
            _record(name, version)
            _overtaken.pop(name, None)
            # Python trusts cached bytecode after an edit that keeps the size and comes within a second.
            if _cache_is_older(file):
                with suppress(OSError):
                    os.remove(cache_from_source(file))


def observe_imports() -> None:
    for name in list(sys.modules):
        loaded(name)
    sys.meta_path.insert(0, _ImportObserver())
