"""The cells and files that ran in this process: where a function came from, and what bound a name."""

import ast
import linecache
import os
import sys
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from types import FrameType, FunctionType
from typing import Any

from axiom_nb.code.source.units import ANY_NAME, Binding, Function, Unit

_cells: dict[str, Unit] = {}
# Every version that was seen, since a script may be edited or deleted while it runs.
_files: dict[str, dict[tuple[int, int], Unit]] = {}


class History:
    """One namespace's past, as it stands during one capture."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._shell = getattr(namespace.get("get_ipython"), "__self__", None)

    @cached_property
    def running(self) -> dict[str, int]:
        """The line that each unfinished cell or script has reached."""
        return {
            frame.f_code.co_filename: frame.f_lineno
            for top in sys._current_frames().values()
            for frame in frames_from(top)
            if frame.f_code.co_name == "<module>" and frame.f_globals is self.namespace
        }

    @cached_property
    def _cells(self) -> list[Unit]:
        """Newest first. Unlike `In`, the compiler also knows the cells run by `%%capture` and `%run`."""
        counts: dict[str, int] = dict(self._shell.compile._filename_map) if self._shell else {}
        names = sorted(counts, key=counts.__getitem__)
        return [unit for name in reversed(names) if (unit := _cells.get(name) or _cell(name))]

    def injected(self, name: str) -> bool:
        """Whether the global is one that IPython put there, as it does with its own `open`."""
        hidden = self._shell.user_ns_hidden if self._shell else {}
        return name in hidden and hidden[name] is self.namespace.get(name)

    def locate(self, function: FunctionType) -> tuple[Unit, Function] | None:
        code = function.__code__
        if code.co_filename == "<timed exec>":
            timed = (unit for unit in self._cells if code.co_name in unit.text and "'time'" in unit.text)
            magics = (each for unit in timed for each in unit.bindings().get(ANY_NAME, ()))
            units = [unit for magic in magics for unit in self._run_by(magic)]
        elif cell := _cell(code.co_filename):
            units = [cell]
        else:
            rewritten = "@pytest_ar" in self.namespace  # its asserts compile to other code
            units = [unit for unit in _versions(code.co_filename) if rewritten or code in unit.codes]
        return next(((unit, node) for unit in units if (node := unit.function_of(code))), None)

    def bindings(self, name: str, origin: Unit) -> Iterator[Binding]:
        """The top-level statements that may have bound the name, latest first."""
        own = list(reversed(_files.get(origin.filename, {}).values())) or [origin]
        unreached = []
        for unit in (*self._cells, *own):
            if unit.binds_unnamed or unit.mentions(name):
                reached = self.running.get(unit.filename, sys.maxsize)
                for binding in self._in_unit(name, unit):
                    if binding.unit is unit and binding.line > reached:
                        unreached.append(binding)  # it may still have run, in a loop or an earlier pass
                    else:
                        yield binding
        yield from unreached

    def _in_unit(self, name: str, unit: Unit) -> Iterator[Binding]:
        unnamed = unit.bindings().get(ANY_NAME, [])
        for binding in sorted([*unit.bindings().get(name, ()), *unnamed], key=lambda each: each.line)[::-1]:
            if isinstance(binding.node, ast.Call) and binding in unnamed:
                for inner in self._run_by(binding):
                    yield from self._in_unit(name, inner)
            else:
                yield binding

    def _run_by(self, magic: Binding) -> list[Unit]:
        """The code that `%time` or `%run` ran in this namespace."""
        match magic.node:
            case ast.Call(args=[ast.Constant("time"), *_, ast.Constant(str(body))]) if self._shell:
                return [_timed(self._shell, body)]
            case ast.Call(args=[ast.Constant("run"), ast.Constant(str(line))]):
                paths = [word.strip("'\"") for word in line.split()]
                return next((_versions(os.path.abspath(path)) for path in paths if path.endswith(".py")), [])
        return []


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@lru_cache(maxsize=1024)
def _timed(shell: Any, body: str) -> Unit:
    return Unit("<timed exec>", shell.transform_cell(body))


def _cell(filename: str) -> Unit | None:
    match linecache.cache.get(filename):
        case (_, None, lines, _) if filename not in _cells:  # no time of change: it is not a file
            _cells[filename] = Unit(filename, "".join(lines))
    return _cells.get(filename)


def _versions(filename: str) -> list[Unit]:
    versions = _files.setdefault(filename, {})
    with suppress(OSError, SyntaxError, UnicodeError):
        status = os.stat(filename)
        if (stamp := (status.st_mtime_ns, status.st_size)) not in versions:
            with tokenize.open(filename) as file:
                versions[stamp] = Unit(filename, file.read())
    return list(reversed(versions.values()))
