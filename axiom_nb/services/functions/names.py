"""Keeps two functions that share a `__name__` from becoming one action or workflow unnoticed."""

import dis
import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from types import CodeType, FrameType, FunctionType
from typing import Any

from msgspec import Struct

from axiom_nb.actions.library import Function
from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.services import origins
from axiom_nb.stored_code.analysis.scopes import closure_of, innermost

# The stored source of the newest revision of a name.
Stored = Callable[[str], StoredSource | None]


class Claim(Struct, frozen=True):
    """A function that asks for a name, and the circumstances in which it asks."""

    kind: Kind
    function: Function
    given: str | None
    # What the defining call's result is assigned to, and whether it is kept at all.
    variable: str | None
    kept: bool
    # The variable that holds the function, or the instance of a method.
    held_by: str | None
    replace: bool
    cell: int | None

    @property
    def is_made(self) -> bool:
        """Whether a factory, a decorator or a class made it, and so may make others with the same name."""
        inner = innermost(self.function)
        return inspect.ismethod(self.function) or not inner or "<locals>" in inner.__code__.co_qualname

    @property
    def module(self) -> str | None:
        module = getattr(self.function, "__module__", None)
        return None if self.is_made or module == "__main__" else module


def claim(kind: Kind, function: Function, given: str | None, replace: bool) -> Claim:
    frame, held = origins.callers_frame(), getattr(function, "__self__", function)
    variables = list(frame.f_locals.items()) if frame else []
    held_by = next((name for name, value in variables if value is held and not name.startswith("_")), None)
    return Claim(kind, function, given, *_destination(frame), held_by, replace, origins.cell())


def choose(new: Claim, stored: Stored, earlier: Callable[[str], Claim | None]) -> tuple[str, list[str]]:
    """The function's name, and any warnings. Of two functions with one name, the first keeps it."""
    own = new.given if new.given is not None else getattr(new.function, "__name__", "<lambda>")
    if own == "<lambda>":
        raise InvalidInput("This function has no name of its own. Give it one with name=.")
    if new.given is None and (name := _distinct(new, own, stored, earlier(own))):
        return name, [
            f"Another function is already the {new.kind} {own!r}, so this one is named {name!r}. Choose a"
            f" name with name=, or pass name={own!r} and replace=True to replace the other."
        ]
    if (old := earlier(own)) and _displaces(new, old):
        return own, [
            f"The {new.kind} {own!r} was {_described(old)}, and is now another function, {_described(new)}."
            " Both will run the new one. Give each its own name=, or pass both name= and replace=True."
        ]
    return own, []


def _variable_of(source: StoredSource | None) -> str | None:
    return source.get("variable") if source else None


def _distinct(new: Claim, own: str, stored: Stored, old: Claim | None) -> str | None:
    if new.is_made and new.variable:
        name = f"{own}_2" if new.variable == own else new.variable
        holder = _variable_of(stored(own))
        if holder == new.variable:
            return None
        return name if holder or _variable_of(stored(name)) == new.variable else None
    if new.module:
        name = f"{new.module}.{own}"
        # A function that has only moved to another module is still the same one.
        both_here = old and old.given is None and old.module not in (None, new.module)
        return name if both_here or stored(name) else None
    return None


def _displaces(new: Claim, old: Claim) -> bool:
    if new.function == old.function:
        return False
    if new.given is not None or old.given is not None:
        renamed = old.variable and new.variable and old.variable != new.variable
        # A workflow's next version is often written under another function name.
        return bool(renamed and not new.replace and (new.kind == "action" or new.is_made))
    if new.cell == old.cell and _code(new) is _code(old):  # A loop or a factory, in one run of one cell.
        return not _same(_bound(new.function), _bound(old.function))
    if new.variable and new.variable == old.variable and new.module == old.module:
        return False
    both_kept = new.is_made and new.kept and old.kept and not new.variable
    return both_kept or _described(new) != _described(old)


def _code(claim: Claim) -> object:
    function: Any = claim.function
    inner = innermost(
        function.func if isinstance(function, partial) else getattr(function, "__func__", function)
    )
    return inner.__code__ if inner else type(function)


def _bound(function: Any) -> list[object]:
    """The values that tell apart functions which share their code."""
    if inspect.ismethod(function):
        return [function.__func__, function.__self__]
    if not (inner := innermost(function)):
        return [function]
    return [
        *closure_of([inner]).values(),
        *(inner.__defaults__ or ()),
        *(inner.__kwdefaults__ or {}).values(),
    ]


def _same(ours: list[object], theirs: list[object]) -> bool:
    return list(map(id, ours)) == list(map(id, theirs))


def _described(claim: Claim) -> str:
    """A description that stays the same when the function's cell is edited or run again."""
    function = claim.function
    name = getattr(function, "__qualname__", type(function).__name__)
    if not claim.is_made:
        return ".".join(filter(None, [claim.module, name]))
    if inspect.ismethod(function):
        return f"{claim.held_by}.{function.__name__}" if claim.held_by else name
    hidden = (each.__name__ for each in _bound(function) if isinstance(each, FunctionType))
    return " around ".join([claim.variable or claim.held_by or name, *hidden])


def _destination(frame: FrameType | None) -> tuple[str | None, bool]:
    """The variable that gets the result of the frame's current call, and whether the result is kept."""
    while frame:
        steps = _instructions(frame.f_code)
        step = next((each for each in steps if each.offset > frame.f_lasti), None)
        if not step or step.opname in ("POP_TOP", "PRINT_EXPR", "CALL_INTRINSIC_1"):
            return None, False
        if step.opname != "RETURN_VALUE":
            if not step.opname.startswith(("STORE_NAME", "STORE_GLOBAL", "STORE_FAST", "STORE_DEREF")):
                return None, True
            name = step.argval[0] if isinstance(step.argval, tuple) else step.argval
            returned = (each for each, after in pairwise(steps) if after.opname == "RETURN_VALUE")
            if frame.f_code.co_name == "<module>" or all(each.argval != name for each in returned):
                return name, True
        frame = frame.f_back
    return None, True


@lru_cache(maxsize=64)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
