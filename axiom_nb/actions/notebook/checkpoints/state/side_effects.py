"""Notices what a cell sets going or configures that cannot be read back, and so cannot be restored."""

import ast
import re
import sys
import threading
from collections.abc import Collection, Iterator, Sequence
from types import FunctionType, ModuleType

from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_importable
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import thread_target
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, loss
from axiom_nb.actions.notebook.checkpoints.state.origins import is_from_author, is_ours, is_project_module
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS, dotted, library_name, parsed

_CONFIGURES = re.compile(
    r"(set|use|enable|disable|register|configure|init|install|patch|apply)(_.*|[A-Z].*)?|.*seed.*"
)
# What these calls configure is saved by `settings`, `shell`, `attributes` or `databases`.
_RESTORED = re.compile(
    r"(numpy|pandas|sklearn|seaborn|random|logging|warnings|decimal|csv|locale|os|gc|IPython|matplotlib_inline)\..*"
    r"|matplotlib\.(?!.*(register|addfont)).*|polars\.(?!.*(seed|register)).*|torch\..*seed.*"
    r"|duckdb\.(?!create_function).*|sys\.set_int_max_str_digits"
)
_OTHER_CHANGES = re.compile(r"signal\.signal|sys\.(settrace|setprofile|addaudithook)|.*\.(addfont|add_type)")
# What these do matters whether or not a later cell names them.
_ACT_BY_THEMSELVES = (
    "atexit",
    "signal",
    "sys",
    "faulthandler",
    "nest_asyncio",
    "multiprocessing",
    "requests_cache",
)
_POLARS_DRAWS = (".sample", ".shuffle")


class Threads:
    """Those in which the author's code is running."""

    def __init__(self) -> None:
        self._running: dict[threading.Thread, Loss] = {}

    def losses(self, position: int) -> list[Loss]:
        now = [
            each
            for each in threading.enumerate()
            if is_from_author(each) or is_from_author(thread_target(each))
        ]
        self._running = {
            each: self._running.get(each)
            or loss(f"The thread {each.name!r} is still running", position, ALWAYS)
            for each in now
        }
        return list(self._running.values())


def configured(cells: Sequence[Cell], used: Collection[str], kept: list[Loss], saving: Saving) -> list[Loss]:
    """The kept losses after the last cell, which has used the names in `used`."""
    position, losses = len(cells) - 1, list(kept)
    for at, old in enumerate(losses):
        if old["replaced_by"] and not cells[-1].is_setup and any(name in used for name in old["needed_by"]):
            losses[at] = old | {"remedy": "Set the seed again in that later cell, before it draws a number."}
    for path in _calls(cells, used):
        name = _library_call(path, saving)
        if (
            name
            and (_CONFIGURES.fullmatch(path[-1]) or _OTHER_CHANGES.fullmatch(name))
            and not _RESTORED.fullmatch(name)
        ):
            library = name.partition(".")[0]
            needed_by = [ALWAYS if library in _ACT_BY_THEMSELVES else library_name(library)]
            new = loss(f"What {'.'.join(path)}() changed cannot be saved", position, *needed_by, keep=True)
            if "seed" in path[-1]:
                new["replaced_by"] = f".{path[-1]}"
                new["needed_by"] = list(_POLARS_DRAWS) if library == "polars" else needed_by
                losses = [old for old in losses if old["problem"] != new["problem"]]
            losses.append(new)
    return losses


def _calls(cells: Sequence[Cell], used: Collection[str]) -> Iterator[list[str]]:
    """The calls whose result is thrown away, in the last cell and in the functions that it has used."""
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    statements = [each for each in parsed(cells[-1].source).body if not isinstance(each, definitions)]
    called = {each.id for node in statements for each in ast.walk(node) if isinstance(each, ast.Name)}
    defined = {
        each.name: each
        for cell in cells
        for each in parsed(cell.source).body
        if isinstance(each, definitions)
    }
    statements += [each for name, each in defined.items() if name in used or name in called]
    for node in (each for statement in statements for each in ast.walk(statement)):
        if (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and (path := dotted(node.value.func))
        ):
            yield path


def _library_call(path: list[str], saving: Saving) -> str | None:
    """The full name of what is called, if that belongs to a library."""
    root = saving.namespace.get(path[0], sys.modules.get(path[0]))
    if isinstance(root, ModuleType):
        start = [root.__name__]
    elif isinstance(root, type | FunctionType) and is_importable(root):
        start = [root.__module__, root.__name__]
    elif (reference := saving.reference(root)) and reference[0] == "library":
        start = list(reference[1:])
    else:
        return None
    return None if is_ours(start[0]) or is_project_module(start[0]) else ".".join([*start, *path[1:]])
