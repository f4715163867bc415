"""Sorts the changes made in a process by how they affect one function."""

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from axiom_nb.stored_code import setups, versions
from axiom_nb.stored_code.analysis.effects import Effect
from axiom_nb.stored_code.analysis.history import Position
from axiom_nb.stored_code.analysis.reach import Bearing, Reach, bearing, reach_of
from axiom_nb.stored_code.analysis.scopes import innermost
from axiom_nb.stored_code.analysis.statements import Reader
from axiom_nb.stored_code.analysis.touches import ITEM, touches_in
from axiom_nb.stored_code.analysis.units import Unit
from axiom_nb.stored_code.gathering import Gathered
from axiom_nb.stored_code.pieces import Piece
from axiom_nb.stored_code.standing import standing
from axiom_nb.stored_code.stored import reference_of

Setup = Callable[..., object]


class Changes:
    """The changes that affect one function. An instance is used for a single capture."""

    def __init__(self, found: Gathered) -> None:
        self._found, self._pieces, self._around = found, found.pieces, found.scope
        self.modules = versions.imported_by(text := found.source["text"])
        self.reach: Reach = reach_of([text, *(version.text for version in self.modules.values())])
        self.standing = standing(found.namespace)

    @cached_property
    def outside(self) -> list[Effect]:
        """The effects of statements that are not stored with the function."""
        found = [effect for effect in self.standing if effect.importing not in self.modules]
        for function in scope.around if (scope := self._around) else ():
            assert scope
            effects = Reader(scope.history, scope.unit, function).all_effects()
            found += (replace(each, position=(sys.maxsize, 0)) for each in effects if each.holds())
        return found

    @cached_property
    def own(self) -> list[Effect]:
        """The effects of the function's own code."""
        return [effect for piece in self._pieces.values() if piece.scope for effect in _of_piece(piece)]

    @cached_property
    def state(self) -> frozenset[str]:
        """The variables that only the function's own code changes. They start afresh in each process."""
        names = {effect.target[0] for effect in self.own if not effect.imported}
        for name, piece in self._pieces.items():
            if type(piece.value).__name__ == "defaultdict" or _changes_its_attributes(piece):
                names.add(name)
        return self._found.created | frozenset(
            name for name in names & self._pieces.keys() if name not in self.reach.words or not self.on(name)
        )

    def shared(self, state: Iterable[str]) -> list[str]:
        """The state that the function reads, and that another action or workflow changes too."""
        names = {name for name in state if name in self.reach.words and self._kind(name) == "definition"}
        values = list(self._found.namespace.values()) if names else []
        own = innermost(self._found.function)
        others = filter(None, (innermost(value) for value in values if reference_of(value)))
        effects = (
            effect
            for other in others
            if not own or other.__qualname__ != own.__qualname__
            for effect in setups.effects_in(other)
        )
        return sorted(names & {effect.target[0] for effect in effects if not effect.imported})

    def _kind(self, name: str) -> str | None:
        return self._pieces[name].kind if name in self._pieces else None

    def on(self, name: str, since: Position | None = None) -> list[Effect]:
        """The effects that other code has had on the object that a variable now holds."""
        found = [each for each in self.outside if not each.imported and each.target[0] == name]
        if found and since is None:
            since = self._bound_at(name)
        return [each for each in found if since is None or each.position > since]

    def _bound_at(self, name: str) -> Position | None:
        if not (scope := self._around) or scope.owner(name):
            return None
        binding = next((each for each in scope.bindings(name) if not each.amends), None)
        return scope.history.position(binding.unit, binding.line) if binding else None

    def lost(self, stored_setups: Sequence[Setup]) -> dict[str, Bearing]:
        """The changes to imported things that another process would lack, by label."""
        runs = [run for setup in stored_setups if (run := setups.runs.get(setup))]
        own = {effect.label for effect in self.own if _replaces(effect)}
        found: dict[str, Bearing] = {}
        for effect in self.outside:
            if not effect.imported or effect.label in own:
                continue
            later = (each for run in runs if run.position >= effect.position for each in run.effects)
            if _replaces(effect) and any(each.label == effect.label for each in later):
                continue
            if weight := bearing(effect, self.reach):
                found[effect.label] = weight
        return found


def needs(reach: Reach, setup: Setup, makes: Collection[str]) -> bool:
    """Whether a function depends on what a setup does besides making globals."""
    if any(effect.imported and bearing(effect, reach) for effect in setups.effects_in(setup)):
        return True
    # A setup that makes no variable exists for its side effects, which cannot all be recognised.
    return not makes and bool(_libraries(setup) & reach.packages)


def _replaces(effect: Effect) -> bool:
    """Whether repeating the effect overwrites its earlier result.

    An assignment does, and appending does not.
    """
    if effect.is_environment or effect.target[0] == "sys":
        return True
    return not effect.in_place if effect.is_call else effect.target[-1] != ITEM or effect.key is not None


@lru_cache(maxsize=4096)
def _unit(text: str) -> Unit:
    return Unit("<stored>", text)


def _of_piece(piece: Piece) -> list[Effect]:
    scope, uses = piece.scope, piece.uses
    assert scope

    def value_of(name: str) -> object:
        return sys.modules.get(name) if name in uses.imports else scope.value(name)

    reader = Reader(scope.history, _unit(piece.text), value_of=value_of)
    return [
        effect
        for touch in touches_in(reader.unit.tree, True)
        for effect in reader.effects(touch)
        if effect.imported or touch.root in uses.reads or touch.root in uses.writes
    ]


def _changes_its_attributes(piece: Piece) -> bool:
    return isinstance(piece.value, type) and any(
        touch.in_place and touch.path[0] in vars(piece.value) and (touch.root == "cls" or len(touch.path) > 1)
        for touch in touches_in(_unit(piece.text).tree, True)
        if touch.root in ("self", "cls")
    )


def _libraries(setup: Setup) -> set[str]:
    """The packages outside the standard library that a setup names."""
    function = innermost(setup)
    assert function
    values = (function.__globals__.get(name, sys.modules.get(name)) for name in function.__code__.co_names)
    names = (getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in values)
    return {str(name).partition(".")[0] for name in names} - sys.stdlib_module_names - {"axiom_nb"}
