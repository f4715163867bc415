"""Notices the calls that configure a library or a client. What they change cannot be read back."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from types import FunctionType, ModuleType
from typing import NamedTuple

from axiom_nb.actions.notebook.checkpoints.origins import is_ours, is_project_module, module_of
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_importable
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Cell, Loss, loss
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS, dotted, library_name, parsed

# By the last name of a library's function: when its result is thrown away, and when it is used.
_CONFIGURES = re.compile(
    r"(use|enable|disable|(un)?register|config|configure|init|initialize|install|patch|apply|add|start|activate"
    r"|login|autolog|prefer|require)(_.*|[A-Z].*)?|set(?!default$|item$).*|.*seed.*"
)
_CONFIGURES_AND_RETURNS = re.compile(
    r"(set|enable|disable)_.*|(.*_)?seed(_everything)?|init|register.*|start_run"
)
_OTHER_CHANGES = re.compile(r"signal\.signal|sys\.addaudithook|os\.(putenv|unsetenv)|.*\.(addfont|add_type)")
# What these calls configure is saved by `settings`, `shell`, `attributes` or `databases`.
_RESTORED = re.compile(
    r"(numpy|sklearn|seaborn|random|logging|warnings|decimal|csv|locale|gc|IPython|matplotlib_inline)\..*"
    r"|pandas\.(?!.*register_extension).*|matplotlib\.(?!.*(register|addfont)).*|polars\.(?!.*(seed|register)).*"
    r"|torch\.(.*seed.*|set_(default_dtype|grad_enabled|num_threads|rng_state))|duckdb\.(?!create_function).*"
    r"|os\.(?!putenv|unsetenv).*|sys\.(set_int_max_str_digits|setrecursionlimit)|socket\.setdefaulttimeout"
)
# What these do matters whether or not a later cell names them.
_ACT_BY_THEMSELVES = {
    *("atexit", "signal", "sys", "os", "codecs", "copyreg", "resource", "faulthandler", "multiprocessing"),
    *("nest_asyncio", "requests_cache"),
}
# The methods of an object that cannot be saved. Most others only pass work on to a server.
_CONFIGURES_CLIENT = re.compile(
    r"(set|use|enable|disable)_.*|set(timeout|blocking)|login|authenticate|configure|mount|cwd|chdir"
    r"|add_(header|handler|hook|listener).*"
)
_SIGNALS, _SIGNAL_MODULES = ("set", "acquire"), ("threading", "asyncio", "_contextvars", "multiprocessing")
_SEED_AGAIN = "Set the seed again in that later cell, before it draws a number."
_POLARS_DRAWS = (".sample", ".shuffle")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Call(NamedTuple):
    # Empty unless it is a plain `a.b.c`.
    path: list[str]
    node: ast.Call
    is_result_used: bool


def calls_of(cells: Sequence[Cell], used: Collection[str]) -> list[Call]:
    """In the last cell, which has used the names in `used`, and in the functions that it has used."""
    body = parsed(cells[-1].source).body
    statements: list[ast.AST] = [each for each in body if not isinstance(each, _Definition)]
    statements += [
        ast.Expr(ast.Call(getattr(decorator, "func", decorator), [], []))
        for each in body
        for decorator in getattr(each, "decorator_list", ())
        if "register" in ast.unparse(decorator)
    ]
    named = {each.id for node in statements for each in ast.walk(node) if isinstance(each, ast.Name)}
    defined = {
        each.name: each
        for cell in cells
        for each in parsed(cell.source).body
        if isinstance(each, _Definition)
    }
    statements += [each for name, each in defined.items() if name in used or name in named]
    nodes = [each for statement in statements for each in ast.walk(statement)]
    thrown_away = {each.value for each in nodes if isinstance(each, ast.Expr)}
    undone = {each.context_expr for each in nodes if isinstance(each, ast.withitem)}
    found = [each for each in nodes if isinstance(each, ast.Call) and each not in undone]
    return [Call(dotted(each.func), each, each not in thrown_away) for each in found]


def configured(
    cells: Sequence[Cell], calls: Sequence[Call], used: Collection[str], kept: list[Loss], saving: Saving
) -> list[Loss]:
    """The kept losses after the last cell."""
    losses = list(kept)
    for at, old in enumerate(losses):
        if old["replaced_by"] and not cells[-1].is_setup and any(name in used for name in old["needed_by"]):
            losses[at] = old | {"remedy": _SEED_AGAIN}
    for call in calls:
        if call.path and (needed_by := list(_affected(call, saving))):
            problem = f"What {'.'.join(call.path)}() changed cannot be saved"
            new = loss(problem, len(cells) - 1, *needed_by, keep=True)
            if "seed" in call.path[-1]:
                new["replaced_by"] = f".{call.path[-1]}"
                losses = [old for old in losses if old["problem"] != problem]
            losses.append(new)
    if "setseed()" in used:
        problem, remedy = "The seed that setseed() gave a database cannot be saved", _SEED_AGAIN
        losses = [old for old in losses if old["problem"] != problem]
        losses.append(
            loss(problem, len(cells) - 1, "random()", remedy=remedy, keep=True) | {"replaced_by": "setseed()"}
        )
    return losses


def _affected(call: Call, saving: Saving) -> Iterator[str]:
    """The names that code reads if it depends on what the call has configured."""
    root, method = saving.namespace.get(call.path[0], sys.modules.get(call.path[0])), call.path[-1]
    reference = saving.reference(root)
    if reference and reference[0] == "resource":
        is_signal = method in _SIGNALS and module_of(root).startswith(_SIGNAL_MODULES)
        if is_signal or _CONFIGURES_CLIENT.fullmatch(method):
            yield reference[1]
        return
    if not (name := _library_name_of(root, call.path, saving)) or _RESTORED.fullmatch(name):
        return
    library = name.partition(".")[0]
    configures = (_CONFIGURES_AND_RETURNS if call.is_result_used else _CONFIGURES).fullmatch(method)
    if _OTHER_CHANGES.fullmatch(name) or (configures and not _changes_saved_object(call, library, saving)):
        if library == "polars" and "seed" in method:
            yield from _POLARS_DRAWS
        else:
            yield ALWAYS if library in _ACT_BY_THEMSELVES else library_name(library)


def _changes_saved_object(call: Call, library: str, saving: Saving) -> bool:
    """As in `library.NAMES.add(name)` and `networkx.set_node_attributes(graph, values)`."""
    owner = saving.namespace.get(call.path[0])
    for name in call.path[1:-1]:
        owner = getattr(owner, name, None)
    if isinstance(owner, set):
        return True
    first = (
        dotted(call.node.args[0])
        if call.node.args and len(call.node.args) + len(call.node.keywords) > 1
        else []
    )
    value = saving.namespace.get(first[0]) if len(first) == 1 else None
    is_instance = not isinstance(value, type | FunctionType | ModuleType) and not saving.reference(value)
    return is_instance and module_of(value).partition(".")[0] == library


def _library_name_of(root: object, path: list[str], saving: Saving) -> str | None:
    """The full name of what is called, if that belongs to a library."""
    if isinstance(root, ModuleType):
        start = [root.__name__]
    elif isinstance(root, type | FunctionType) and is_importable(root):
        start = [root.__module__, root.__name__]
    elif (reference := saving.reference(root)) and reference[0] == "library":
        start = list(reference[1:])
    else:
        return None
    return None if is_ours(start[0]) or is_project_module(start[0]) else ".".join([*start, *path[1:]])
