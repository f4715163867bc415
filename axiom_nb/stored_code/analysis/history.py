"""The cells and files that ran in this process: where a function came from, and what bound a name."""

import ast
import linecache
import os
import sys
import tokenize
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain
from types import FrameType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct, field
from msgspec.structs import replace

from axiom_nb.platform.interpreter import frames_from, stacks
from axiom_nb.stored_code.analysis.units import ANY_NAME, Binding, Function, Unit
from axiom_nb.stored_code.private_apis import executed_cells, was_imported

# The index of a pass in its history, and a line.
Position = tuple[int, int]


class Pass(Struct, eq=False):
    """One run of a cell, or of a script."""

    unit: Unit
    # The last line that may have run.
    reached: int = sys.maxsize
    # What each statement changed. It is worked out while the names still have the values that they had then.
    effects: dict[int, Any] = field(default_factory=dict)
    # All of them together, under the place up to which they were last asked for.
    last_effects: dict[object, list[Any]] = field(default_factory=dict)


_cells: dict[str, Unit] = {}
# Every version that was seen, since a script may be edited or deleted while it runs.
_files: dict[str, dict[tuple[int, int], Unit]] = {}
# For each shell, by file name and execution count. IPython itself keeps only a cell's latest count.
_passes: WeakKeyDictionary[Any, dict[tuple[str, int], Pass]] = WeakKeyDictionary()
_file_passes: dict[Unit, Pass] = {}


class History:
    """The cells or files that have run in one namespace, as seen by one capture."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._shell = getattr(namespace.get("get_ipython"), "__self__", None)

    @property
    def file(self) -> str | None:
        """The script's file.

        Python removes `__file__` when a script ends, which is before the home is closed.
        """
        file = self.namespace.get("__file__") or getattr(self.namespace.get("__loader__"), "path", None)
        return file if isinstance(file, str) else None

    @cached_property
    def running(self) -> dict[str, int]:
        """The line that each unfinished cell or script has reached."""
        # A script runs on one thread, which is usually the caller's.
        if not self._shell:
            own = self._running_in(frames_from(sys._getframe()))
            if self.file in own or was_imported(self.namespace):
                return own
        return self._running_in(chain.from_iterable(stacks().values()))

    def _running_in(self, frames: Iterable[FrameType]) -> dict[str, int]:
        return {
            frame.f_code.co_filename: frame.f_lineno
            for frame in frames
            if frame.f_globals is self.namespace and frame.f_code.co_name == "<module>"
        }

    @cached_property
    def passes(self) -> list[Pass]:
        """The runs of cells, oldest first.

        Unlike `In`, this includes the cells run by `%%capture` and `%run`.
        """
        passes = list(_logged(self._shell).values()) if self._shell else []
        if not self._shell and (file := self.file):
            first = list((_files.get(file) or {}).values())[:1] or _versions(file)[-1:]
            passes = [_file_passes.get(unit) or _file_passes.setdefault(unit, Pass(unit)) for unit in first]
        for filename, line in self.running.items():
            for index in reversed(range(len(passes))):
                if passes[index].unit.filename == filename:
                    passes[index] = replace(passes[index], reached=line)
                    break
        return passes

    @property
    def now(self) -> Position:
        unfinished = (n for n, each in enumerate(self.passes) if each.unit.filename in self.running)
        index = max(unfinished, default=None)
        return (len(self.passes), 0) if index is None else (index, self.passes[index].reached)

    @cached_property
    def _extents(self) -> list[tuple[Unit, int]]:
        """The cells, newest first, each with the line that it reached."""
        passes = reversed(self.passes) if self._shell else ()
        return list(dict.fromkeys((each.unit, each.reached) for each in passes))

    def position(self, unit: Unit, line: int) -> Position:
        """When the line last ran. A line that a magic ran counts as the first line of its cell."""
        for index in reversed(range(len(self.passes))):
            each = self.passes[index]
            if each.unit is unit and line <= each.reached:
                return index, line
            if unit in self.run_by_magics(each.unit):
                return index, -1
        return -1, line

    def run_by_magics(self, unit: Unit) -> list[Unit]:
        magics = unit.bindings().get(ANY_NAME, ()) if "_magic(" in unit.text else ()
        return [inner for magic in magics for inner in self._run_by(magic)]

    def injected(self, name: str) -> bool:
        """Whether the global is one that IPython put there, as it does with its own `open`."""
        hidden = self._shell.user_ns_hidden if self._shell else {}
        return name in hidden and hidden[name] is self.namespace.get(name)

    def locate(self, function: FunctionType) -> tuple[Unit, Function] | None:
        code = function.__code__
        if code.co_filename == "<timed exec>":
            timed = (unit for unit, _ in self._extents if code.co_name in unit.text and "'time'" in unit.text)
            units = [inner for unit in timed for inner in self.run_by_magics(unit)]
        elif cell := _cell(code.co_filename):
            units = [cell]
        else:
            rewritten = "@pytest_ar" in self.namespace  # pytest rewrites asserts, so the code differs.
            units = [unit for unit in _versions(code.co_filename) if rewritten or code in unit.codes]
        return next(((unit, node) for unit in units if (node := unit.function_of(code))), None)

    def bindings(self, name: str, origin: Unit, before: Position | None = None) -> Iterator[Binding]:
        """The top-level statements that may have bound the name, latest first."""
        own = list(reversed(_files.get(origin.filename, {}).values())) or [origin]
        files = [(unit, self.running.get(unit.filename, sys.maxsize)) for unit in own]
        passes = self.passes if self._shell else []
        extents: Iterable[tuple[Unit, int]] = chain(self._extents, files)
        if before:
            last = passes[before[0]].unit if passes else files[-1][0]
            earlier = ((each.unit, each.reached) for each in reversed(passes[: before[0]]))
            extents = chain([(last, before[1] - 1)], earlier)
        unreached = []
        for unit, reached in extents:
            if unit.binds_unnamed or unit.mentions(name):
                for binding in self._in_unit(name, unit):
                    if binding.unit is unit and binding.line > reached:
                        unreached.append(binding)  # it may still have run, in a loop or an earlier pass
                    else:
                        yield binding
        if not before:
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


def _logged(shell: Any) -> dict[tuple[str, int], Pass]:
    log = _passes.setdefault(shell, {})
    new = [entry for entry in executed_cells(shell).items() if entry not in log]
    for entry in sorted(new, key=lambda entry: entry[1]):
        if unit := _cell(entry[0]):
            log[entry] = Pass(unit)
    return log


def note_cell(shell: Any, error: BaseException | None) -> None:
    """Is called when a cell ends. A cell that failed did not run the statements below the one that raised."""
    passes = _logged(shell).values()
    for frame, line in traceback.walk_tb(error.__traceback__ if error else None):
        if frame.f_code.co_name == "<module>" and frame.f_globals is shell.user_global_ns:
            for each in reversed(passes):
                if each.unit.filename == frame.f_code.co_filename:
                    ends = (statement.end_lineno or line for statement in each.unit.tree.body)
                    each.reached = next((end for end in ends if end >= line), line)
                    break


@lru_cache(maxsize=1024)
def _timed(shell: Any, body: str) -> Unit:
    return Unit("<timed exec>", shell.transform_cell(body))


def _cell(filename: str) -> Unit | None:
    match linecache.cache.get(filename):
        # An entry with no modification time is not a file.
        case (_, None, lines, _) if filename not in _cells:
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
