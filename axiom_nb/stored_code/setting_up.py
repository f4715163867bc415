"""Runs a setup in the process that defines it."""

from collections.abc import Callable
from dataclasses import replace

from axiom_nb.model.errors import InvalidInput
from axiom_nb.stored_code import setups
from axiom_nb.stored_code.analysis.bytecode import uses_of
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.scopes import innermost
from axiom_nb.stored_code.capturing import capture
from axiom_nb.stored_code.pieces import Finder
from axiom_nb.stored_code.restoring import call_setup
from axiom_nb.stored_code.setups import SetupRun, latest, runs
from axiom_nb.stored_code.standing import standing


def run_setup(function: Callable[[], object]) -> None:
    """Runs a live setup, unless the same source has already run for the same variables."""
    if not (inner := innermost(function)):
        raise InvalidInput(f"A setup must be a function, not {type(function).__name__}.")
    vars(inner)["_axiom_setup"] = True
    setups.called.append(function)
    namespace = inner.__globals__
    place = (id(namespace), inner.__qualname__, *map(id, inner.__closure__ or ()))
    # The function itself is a key too, since its own run or an action may change what it uses.
    run = runs.get(function) or runs.setdefault(_key(function, place), SetupRun(function, namespace, place))
    with run.lock:
        undone = latest.get(place, run) is not run  # An edit of the setup was undone.
        if run.made is None or _is_disturbed(run) or (undone and any(each.imported for each in run.effects)):
            run.position = History(namespace).now
            try:
                run.made = call_setup(function, namespace, sorted(Finder(()).made_by(function)))
            finally:  # By now the modules that the setup imports are loaded, and can be read.
                effects = setups.effects_in(function, afresh=True)
                run.effects = [replace(each, position=run.position) for each in effects]
            runs[_key(function, place)] = run
        namespace.update({name: value for name, value in run.made.items() if undone or name not in namespace})
        run.is_outdated = lambda: runs.get(_key(function, place)) is not run
        runs[function] = latest[place] = run


def _key(function: Callable[[], object], place: object) -> object:
    """Identifies a setup by its code, and by the runs of the earlier setups whose variables it reads."""
    source = capture(function)
    reads, inputs = uses_of(source["text"]).reads.keys(), []
    for run in list(latest.values()):
        if run.place == place:
            break
        if run.namespace is getattr(innermost(function), "__globals__", None) and reads & (run.made or {}):
            inputs.append((run, run.position))
    return place, source["text"], *source.get("modules", {}).items(), *inputs


def _is_disturbed(run: SetupRun) -> bool:
    """Whether a later statement has changed what the setup made.

    Running the setup's cell again repairs that.
    """
    history, made, inner = History(run.namespace), run.made or {}, innermost(run.function)
    if not inner or not (found := history.locate(inner)):
        return False
    replaced = (name for name, value in made.items() if run.namespace.get(name, value) is not value)
    labels = {each.label for each in run.effects if each.imported}
    return any(setups.rebound(run, name, history, found[0]) for name in replaced) or any(
        each.position > run.position and (each.label in labels if each.imported else each.target[0] in made)
        for each in standing(run.namespace)
    )
