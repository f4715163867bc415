"""IPython's own state: the history of inputs and outputs, extensions, magics and hooks."""

import linecache
import re
import sys
from typing import Any

from axiom_nb.actions.notebook.checkpoints.origins import is_from_cell
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import (
    cell_numbers_by_file,
    watch_line_magics,
)

_INPUT, _OUTPUT = re.compile(r"_i{1,3}|_i\d+"), re.compile(r"_{1,3}|_\d+")
_IPYTHONS = re.compile(rf"{_INPUT.pattern}|{_OUTPUT.pattern}|In|Out|_[iod]h|get_ipython|exit|quit|open")
_KERNELS = re.compile(r"_axiom.*|__(name|builtins?|loader|spec|package|session|warningregistry)__")
# These only change settings, so they can be run again.
_REPEATED_MAGICS = {
    "config",
    "precision",
    "xmode",
    "matplotlib",
    "autoreload",
    "aimport",
    "alias",
    "alias_magic",
}
_TRANSFORMERS = ("ast_transformers", "input_transformers_cleanup", "input_transformers_post")
_RECENT_OUTPUTS = ("_", "__", "___")


class Shell:
    def __init__(self, shell: Any) -> None:
        self._shell, self._namespace = shell, shell.user_ns
        self._magics_run: list[tuple[str, str]] = []
        watch_line_magics(shell, self._note_magic)

    def variables(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self._namespace.items()
            if not _KERNELS.fullmatch(name) and not (_IPYTHONS.fullmatch(name) and self._is_hidden(name))
        }

    @property
    def output_names(self) -> list[str]:
        """The names by which a cell reads what earlier cells have shown. Empty if none has shown anything."""
        return [*self._hidden(_OUTPUT), "Out", "_oh"] if self._namespace["_oh"] else []

    def read_outputs(self) -> object:
        recent = {name: getattr(self._shell.displayhook, name) for name in _RECENT_OUTPUTS}
        return dict(self._namespace["_oh"]), self._hidden(_OUTPUT), recent

    def write_outputs(self, saved: Any) -> None:
        self._namespace["_oh"].update(saved[0])
        self._shell.push(saved[1], interactive=False)
        for name, value in saved[2].items():
            setattr(self._shell.displayhook, name, value)

    def read_history(self) -> object:
        shell, history = self._shell, self._shell.history_manager
        # With the sources of the cells, tracebacks and `inspect.getsource` can show their functions.
        files = {name: (n, linecache.cache.get(name)) for name, n in cell_numbers_by_file(shell).items()}
        own = {
            name: each for name, each in files.items() if each[1] and "fromlist=['serve']" not in str(each[1])
        }
        inputs = list(history.input_hist_parsed), list(history.input_hist_raw), self._hidden(_INPUT)
        return shell.execution_count, shell.compile.flags, own, *inputs

    def write_history(self, saved: Any) -> None:
        shell, history = self._shell, self._shell.history_manager
        shell.execution_count, shell.compile.flags, files, *inputs, names = saved
        history.input_hist_parsed[:], history.input_hist_raw[:] = inputs
        shell.push(names, interactive=False)
        for name, (number, lines) in files.items():
            cell_numbers_by_file(shell)[name], linecache.cache[name] = number, lines

    def read_extensions(self) -> object:
        shell = self._shell
        tables = shell.magics_manager.magics
        return {
            "loaded": [name for name in sys.modules if name in shell.extension_manager.loaded],
            "run": list(self._magics_run),
            "magics": [(kind, name, f) for kind in tables for name, f in tables[kind].items() if _is_own(f)],
            "events": {name: _own(callbacks) for name, callbacks in shell.events.callbacks.items()},
            "transformers": {name: _own(getattr(shell, name)) for name in _TRANSFORMERS},
            "printers": {
                mime: {kind: f for kind, f in formatter.type_printers.items() if _is_own_printer(kind, f)}
                for mime, formatter in shell.display_formatter.formatters.items()
            },
        }

    def write_extensions(self, saved: Any) -> None:
        shell = self._shell
        for name in saved["loaded"]:
            shell.extension_manager.load_extension(name)
        for name, line in saved["run"]:
            shell.run_line_magic(name, line)
        self._magics_run = saved["run"]
        for kind, name, function in saved["magics"]:
            shell.magics_manager.magics[kind][name] = function
        for name, callbacks in saved["events"].items():
            _replace_own(shell.events.callbacks[name], callbacks)
        for name, transformers in saved["transformers"].items():
            _replace_own(getattr(shell, name), transformers)
        for mime, formatter in shell.display_formatter.formatters.items():
            others = {kind: f for kind, f in formatter.type_printers.items() if not _is_own_printer(kind, f)}
            formatter.type_printers = others | saved["printers"].get(mime, {})

    def _note_magic(self, name: str, line: str) -> None:
        if name in _REPEATED_MAGICS:
            self._magics_run.append((name, self._shell.var_expand(line)))

    def _is_hidden(self, name: str) -> bool:
        """Whether IPython set the name, and no cell has set it since."""
        hidden = self._shell.user_ns_hidden
        return name in hidden and hidden[name] is self._namespace[name]

    def _hidden(self, pattern: re.Pattern[str]) -> dict[str, Any]:
        return {
            name: v
            for name, v in self._namespace.items()
            if pattern.fullmatch(name) and self._is_hidden(name)
        }


def _is_own(function: object) -> bool:
    # `isinstance` could ask a lazy magic for its class, which would load it.
    return not type(function).__module__.startswith("IPython") and is_from_cell(function)


def _own(functions: list[Any]) -> list[Any]:
    return [each for each in functions if _is_own(each)]


def _replace_own(functions: list[Any], own: list[Any]) -> None:
    functions[:] = [*(each for each in functions if not _is_own(each)), *own]


def _is_own_printer(kind: type, printer: object) -> bool:
    """The printers for figures are how `set_matplotlib_formats` takes effect."""
    is_for_figures = kind is getattr(sys.modules.get("matplotlib.figure"), "Figure", None)
    return is_for_figures or _is_own(printer) or is_from_cell(kind)
