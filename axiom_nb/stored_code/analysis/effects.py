"""What statements have changed besides the names they bind: a module's settings, or an object in place."""

import ast
import os
import sys
from dataclasses import dataclass, field
from functools import cache

from axiom_nb.stored_code.analysis.constants import evaluates_to
from axiom_nb.stored_code.analysis.history import Position
from axiom_nb.stored_code.analysis.scopes import MISSING
from axiom_nb.stored_code.analysis.touches import ITEM, RESULT
from axiom_nb.stored_code.loaded import loaded

ENVIRONMENT = ("os", "environ")


@dataclass(frozen=True)
class Effect:
    # An import path. If `imported` is false, it is a variable of the namespace and the path from that
    # variable.
    target: tuple[str, ...]
    imported: bool
    key: str | None = None
    is_call: bool = False
    position: Position = (0, 0)
    # The module whose import had this effect.
    importing: str | None = None
    in_place: bool = False
    # The literal that was assigned.
    value: ast.expr | None = field(default=None, compare=False)

    @property
    def label(self) -> str:
        """Describes the effect without its value, which may be a secret."""
        key = "…" if self.key is None else repr(self.key)
        text = ".".join(self.target).replace(f".{RESULT}", RESULT)
        if self.is_call:
            return f"{text}({key})"
        return "[…]".join((parts := text.split(f".{ITEM}"))[:-1]) + f"[{key}]" * (len(parts) > 1) + parts[-1]

    @property
    def is_environment(self) -> bool:
        return self.imported and self.target[:2] == ENVIRONMENT

    def holds(self) -> bool:
        """Returns False if the statement evidently never ran, or has been undone."""
        if self.is_environment:
            return self.key in changed_variables() if self.key else bool(changed_variables())
        if not self.imported:
            return True
        module, rest = split(self.target)
        if rest and (version := loaded(module)) and (own := version.unit.bindings().get(rest[0])):
            value = vars(sys.modules[module]).get(rest[0], MISSING)
            if isinstance(own[-1].node, ast.expr) and evaluates_to(own[-1].node, {}, value):
                return False
        if isinstance(self.value, ast.Constant) and len(rest) == 1:
            value = vars(sys.modules[module]).get(rest[0], MISSING)
            return bool(evaluates_to(self.value, {}, value))
        return True


def split(target: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Returns the module that an import path leads into, and the rest of the path."""
    count = max((n for n in range(1, len(target) + 1) if ".".join(target[:n]) in sys.modules), default=0)
    return ".".join(target[:count]), target[count:] if count else ()


def changed_variables() -> set[str]:
    """The environment variables that differ from those that this process was started with."""
    first, now = _first_environment(), dict(os.environ)
    return {name for name in first.keys() | now.keys() if first.get(name) != now.get(name)}


@cache
def _first_environment() -> dict[str, str]:
    import psutil

    return dict(psutil.Process().environ())
