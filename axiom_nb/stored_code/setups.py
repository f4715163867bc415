"""What the setups that ran live in this process made and changed."""

import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from axiom_nb.stored_code.analysis.effects import Effect
from axiom_nb.stored_code.analysis.history import History, Position
from axiom_nb.stored_code.analysis.scopes import innermost
from axiom_nb.stored_code.analysis.statements import Reader
from axiom_nb.stored_code.analysis.units import Unit


class SetupRun(Struct, eq=False):
    """One run of a setup. Each has its own lock, so a slow setup delays only the functions that need it."""

    # Kept alive, since the ids of its variables are part of `place`.
    function: Callable[..., object]
    namespace: dict[str, Any]
    # Identifies the setup, and stays the same when the setup is edited.
    place: object
    lock: threading.RLock = field(default_factory=threading.RLock)
    made: dict[str, object] | None = None
    position: Position = (0, 0)
    effects: list[Effect] = field(default_factory=list)
    # Whether what the setup uses has changed since it ran.
    is_outdated: Callable[[], bool] = bool


# Keyed both by the function and by a key that identifies its source.
runs: dict[object, SetupRun] = {}
latest: dict[object, SetupRun] = {}
# Each setup that has been requested, in order, whether or not it ran.
called: list[Callable[..., object]] = []
_effects: WeakKeyDictionary[FunctionType, list[Effect]] = WeakKeyDictionary()


def effects_in(function: Callable[..., object], afresh: bool = False) -> list[Effect]:
    """What calling a setup, or an action, changes outside itself."""
    if not (inner := innermost(function)):
        return []
    if afresh or inner not in _effects:
        history = History(inner.__globals__)
        _effects[inner] = _outside(Reader(history, *found)) if (found := history.locate(inner)) else []
    return _effects[inner]


def _outside(reader: Reader) -> list[Effect]:
    return [each for each in reader.all_effects() if each.imported or not reader.local(each.target[0])]


def left_by_earlier_edits(namespace: dict[str, Any]) -> list[Effect]:
    """The effects of a setup's earlier versions.

    An edit does not undo them here, but other processes lack them.
    """
    ours = {run for run in list(runs.values()) if run.namespace is namespace}
    current = [effect for run in ours if latest.get(run.place) is run for effect in run.effects]
    return [
        effect
        for run in ours
        if latest.get(run.place) is not run
        for effect in run.effects
        if not any(each.target == effect.target[:1] and each.position > effect.position for each in current)
    ]


def rebound(run: SetupRun, name: str, history: History, origin: Unit) -> bool:
    """Whether a top-level statement has bound the name since the setup ran."""
    binding = next((each for each in history.bindings(name, origin) if not each.amends), None)
    return binding is not None and history.position(binding.unit, binding.line) > run.position
