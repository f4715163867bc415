"""Tells cheaply whether anything that a function uses may have changed since it was captured."""

import logging
import operator
from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from msgspec import Struct, field

from axiom_nb.stored_code import setups, versions
from axiom_nb.stored_code.analysis.effects import Effect
from axiom_nb.stored_code.analysis.scopes import MISSING, closure_of
from axiom_nb.stored_code.standing import standing
from axiom_nb.stored_code.stored import reference_of

# A constant with more parts than this is compared only by its length, until a statement changes it by name.
_MOST_PARTS = 10_000
_ATOMS = frozenset({bool, bytes, float, int, str, type(None)})


class Snapshot:
    """The objects that a constant, a function or a class is made of."""

    def __init__(self, value: object, unwatched: Collection[str]) -> None:
        self.value, self._unwatched = value, unwatched
        self._parts: list[tuple[object, tuple[object, ...]]] = []
        self._lengths: list[tuple[Any, int]] = []
        pending, seen, room = [value], set(), _MOST_PARTS
        while pending and room > 0:
            if id(each := pending.pop()) in seen or type(each) in _ATOMS:
                continue
            seen.add(id(each))
            if isinstance(each, dict | list | set | tuple | deque) and len(each) > room:
                self._lengths.append((each, len(each)))
            elif (parts := self._parts_of(each)) is not None:
                self._parts.append((each, parts))
                room -= len(parts) + 1
                pending += _inside(each, parts)

    def changed(self) -> bool:
        for each, parts in self._parts:
            if len(now := self._parts_of(each) or ()) != len(parts) or not all(map(operator.is_, now, parts)):
                return True
        return bool(self._lengths) and any(len(each) != length for each, length in self._lengths)

    def _parts_of(self, value: Any) -> tuple[object, ...] | None:
        if isinstance(value, FunctionType):
            own = (
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                *(vars(value) and _attributes(value)),
            )
            if value.__closure__ is None:
                return own
            return *own, *(each for name, each in closure_of([value]).items() if name not in self._unwatched)
        if isinstance(value, dict):
            return *value, *value.values()
        if isinstance(value, list | set | tuple | deque):
            return tuple(value)
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, ModuleType | logging.Logger) or reference_of(value):
            return None
        return _attributes(value) or None


def _attributes(value: object) -> tuple[object, ...]:
    attributes = tuple(getattr(value, "__dict__", {}).items())
    return attributes and tuple(
        each for name, each in attributes if not name.startswith(("__", "_axiom")) or name == "__wrapped__"
    )


def _inside(value: object, parts: tuple[object, ...]) -> Iterable[object]:
    """A closure's contents are left out, since they are captured by name and may be large computed values."""
    if isinstance(value, FunctionType):
        return _attributes(value)
    if isinstance(value, type):
        return *parts, *(base for base in value.__bases__ if base.__module__ == value.__module__)
    return parts


class Variable(Struct, eq=False):
    namespace: dict[str, Any]
    name: str
    # Only the value's id is kept, so that a large value is freed when the notebook drops it.
    identity: int
    # For a variable that often gets new values, this says whether it would still be stored the same way.
    is_stored_alike: Callable[[], bool] | None = None
    held: object = None


class Watch(Struct):
    namespace: dict[str, Any]
    effects: frozenset[Effect]
    concerns: list[Callable[[Effect], object]] = field(default_factory=list)
    uses_setup: list[Callable[[Callable[..., object]], object]] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    snapshots: list[tuple[str, Snapshot]] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    setups_called: int = field(default_factory=lambda: len(setups.called))

    def extend(self, other: "Watch") -> None:
        self.concerns += other.concerns
        self.uses_setup += other.uses_setup
        self.variables += other.variables
        self.snapshots += other.snapshots
        self.modules |= other.modules


class Check:
    """Checks any number of watches at one moment. An object that several of them share is checked once."""

    def __init__(self) -> None:
        self._known: dict[object, Any] = {}

    def changed(self, watch: Watch) -> list[str]:
        """The names of what may have changed. The watch goes on giving them until it is replaced."""
        names: list[str] = []
        for setup in setups.called[watch.setups_called : (called := len(setups.called))]:
            if any(uses(setup) for uses in watch.uses_setup):
                names.append(f"the setup {setup.__name__!r}")
        for each in watch.variables:
            if (identity := id(each.namespace.get(each.name, MISSING))) != each.identity:
                alike = each.is_stored_alike
                if alike and self._once((id(each.namespace), each.name, each.held), alike):
                    each.identity = identity
                else:
                    names.append(each.name)
        for name, snapshot in watch.snapshots:
            if self._once(snapshot, snapshot.changed):
                names.append(name)
        for name, digest in watch.modules.items():
            if self._once(name, versions.digest_here, name) not in (digest, None):
                names.append(f"the module {name}")
        now: frozenset[Effect] = self._once(id(watch.namespace), standing, watch.namespace)
        if now is not (before := watch.effects):
            # The sets are kept alive with their difference, so that no other object takes their ids.
            _, new = self._once((id(before), id(now)), lambda: (before, now ^ before))
            names += (effect.label for effect in new if any(concerns(effect) for concerns in watch.concerns))
        if names:
            return list(dict.fromkeys(names))
        watch.effects, watch.setups_called = now, called
        return names

    def _once(self, key: object, find: Callable[..., object], *arguments: object) -> Any:
        if key not in self._known:
            self._known[key] = find(*arguments)
        return self._known[key]
