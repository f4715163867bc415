"""The changes that have been made in a process and still hold. Every request asks for them."""

import operator
import sys
from dataclasses import replace
from functools import lru_cache

from axiom_nb.platform.interpreter import frames_from
from axiom_nb.stored_code import setups, versions
from axiom_nb.stored_code.analysis.effects import Effect
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.statements import Reader, effects_of
from axiom_nb.stored_code.loaded import Version, is_own, last_seen
from axiom_nb.stored_code.private_apis import was_imported

# What `_made` gave for each module, and where the script was then.
_made_at: dict[object, tuple[object, list[Effect]]] = {}
# The last result of `standing`, which the next nearly always repeats. Effects are slow to hash.
_last: tuple[list[Effect], frozenset[Effect]] = [], frozenset()


def standing(namespace: dict[str, object]) -> frozenset[Effect]:
    """What the cells or the script have changed so far, and what they have changed by importing a module."""
    global _last
    place, known = _place_in_script(namespace), _made_at.get(name := namespace.get("__name__"))
    if place is None:
        found = _made(namespace)
    elif known and known[0] == place:
        found = known[1]
    else:
        _made_at[name] = place, (found := _made(namespace))
    if setups.runs:
        found = found + setups.left_by_earlier_edits(namespace)
    holding, (before, as_set) = [effect for effect in found if effect.holds()], _last
    if len(holding) != len(before) or not all(map(operator.is_, holding, before)):
        _last = holding, (as_set := frozenset(holding))
    return as_set


def _place_in_script(namespace: dict[str, object]) -> object:
    """Stays equal while no further top-level statement runs. None unless the caller is a script's thread."""
    main = vars(sys.modules["__main__"])
    if "get_ipython" in main or not (namespace is main or was_imported(namespace)):
        return None
    tops, is_in_script = [], False
    for frame in frames_from(sys._getframe()):
        if frame.f_code.co_name == "<module>":
            tops.append((frame.f_code, frame.f_lasti))
            is_in_script |= frame.f_globals is main
    return (id(namespace), len(sys.modules), last_seen(), tops) if is_in_script else None


def _made(namespace: dict[str, object]) -> list[Effect]:
    found = effects_of(History(namespace))
    main = History(vars(sys.modules["__main__"]))
    if main.namespace is not namespace and (
        "get_ipython" in main.namespace or is_own("script", main.file or "")
    ):
        found += (effect for effect in effects_of(main) if effect.imported)
    for name, version in versions.imported_here().items():
        found += _of_import(name, version)
    return found


@lru_cache(maxsize=4096)
def _of_import(name: str, version: Version) -> list[Effect]:
    effects = Reader(History(vars(sys.modules[name])), version.unit).all_effects()
    return [replace(effect, importing=name) for effect in effects if effect.imported]
