"""Restores a checkpoint in a new kernel, or says what is in the way."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks, Damaged
from axiom_nb.actions.notebook.checkpoints.obstacles import first_needed, lasting_losses
from axiom_nb.actions.notebook.checkpoints.pickling.loader import Loader, Reference, python_here
from axiom_nb.actions.notebook.checkpoints.records import Cell, Group, Loss, State, loss
from axiom_nb.actions.notebook.checkpoints.state.groups import UNKNOWN, Groups, Remade
from axiom_nb.actions.notebook.checkpoints.state.imports import ImportFailed
from axiom_nb.actions.notebook.checkpoints.state.names import (
    ATTRIBUTE,
    CONTENTS,
    DATABASE,
    described,
    kind_of,
)
from axiom_nb.actions.notebook.checkpoints.state.resources import IMPORT, held
from axiom_nb.actions.notebook.checkpoints.state.saving import versions
from axiom_nb.actions.notebook.checkpoints.state.session import OUTPUTS, Session, quietly
from axiom_nb.actions.notebook.checkpoints.usage import reached, reads_of_cells
from axiom_nb.model import remedies


class NotRestored(Exception):
    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        # Running the notebook again from this cell avoids the problem.
        self.position = position


class Lost:
    """Stands for a resource while the values that are in one pickle with it are loaded."""


def names_in(group: Group) -> list[str]:
    return [name for names in group["names"] for name in names]


def in_loading_order(state: State) -> list[Group]:
    """Loading may call a cell's `__hash__` or `__setstate__`, so the variables that it reads come first."""
    # Whatever a group reads leads to fewer names than the group does, unless it leads back to the group.
    leads: dict[str, list[str]] = {}
    for names in map(names_in, state["groups"]):
        leads |= dict.fromkeys(names, names[:1])
        leads[names[0]] = [*names, *(each for name in names for each in state["reads"].get(name, ()))]
    return sorted(state["groups"], key=lambda group: len(reached(names_in(group), leads)))


def ran_again(session: Session, position: int, state: State) -> None:
    """After a `setup` cell has run again. `state` is the checkpoint that followed it the first time."""
    session.imports.cell_ended(is_setup=True)
    for key, why in state["resources"].items():
        if key.startswith(f"resource:[{position},"):
            with suppress(LookupError, AttributeError):  # Then what holds it fails to load, and says so.
                session.resources.find_again(key, why, session.value_of)
                session.awaiting_holders.append(session.resources.by_key[key].get())
    session.databases.note_all()


class Restoration:
    def __init__(self, session: Session, state: State, finished: Sequence[Cell], chunks: Chunks) -> None:
        self._session, self._state, self._finished = session, state, finished
        self._loader = Loader(chunks, state, self._resolve, session.classes)
        self._losses = lasting_losses(state, finished)
        self._lost = {
            name for each in self._losses for name in each["needed_by"] if name in state["resources"]
        }
        # The values that are left out, each with its loss.
        self._dropped: dict[str, Loss] = {}

    def run(self, remaining: Sequence[Cell], is_last: bool) -> None:
        """Unless it is the last, this loads only the variables that the remaining cells need."""
        session, state = self._session, self._state
        self._loader.makes_copies = not is_last
        try:
            session.imports.restore(state, session.libraries.note_new)
        except ImportFailed as error:
            raise NotRestored(f"{error}. {self._versions()}Put it back {remedies.AND_RETRY}.") from None
        needs = reached(set().union(*reads_of_cells([cell.source for cell in remaining])), state["reads"])
        needs.update(state["fresh"])  # Only the namespace has these.
        values: dict[str, Any] = {}
        for group in in_loading_order(state):
            if is_last or any(kind_of(name) or name in needs for name in names_in(group)):
                values |= (loaded := self._load(group))
                session.namespace.update({name: each for name, each in loaded.items() if not kind_of(name)})
        for name in [name for name in values if self._lost.intersection(state["reads"].get(name, ()))]:
            del values[name]
            self._drop(name, "was left out when the notebook resumed, because it could not be saved")
        if found := first_needed(list(self._dropped.values()), state["reads"], remaining):
            raise NotRestored(
                f"{found.loss['problem']}, and {found.needed_in.name} needs it. {found.loss['remedy']}",
                found.loss["position"],
            )
        self._apply(values)
        if is_last:
            self._go_on_from_here(values)

    def _resolve(self, reference: Reference) -> Any:
        return Lost() if reference[-1] in self._lost else self._session.resolve(reference)

    def _load(self, group: Group) -> dict[str, Any]:
        names = names_in(group)
        try:
            if names[0] in self._state["fresh"]:
                return {names[0]: self._session.value_of(names[0])}
            with quietly() as caught:
                values = self._loader.load(group)
            # scikit-learn loads another version's model, and only warns that its results may be wrong.
            if wrong := next((each.message for each in caught if "Version" in each.category.__name__), None):
                raise ValueError(wrong)
        except Exception as error:
            is_fresh, versions = names[0] in self._state["fresh"], self._versions()
            cause = str(error) if isinstance(error, Damaged) else f"{type(error).__name__}: {error}"
            problem = (
                "was not set when its `setup` cell ran again" if is_fresh else f"cannot be loaded ({cause})"
            )
            remedy = f"{versions}Install those versions again {remedies.AND_RETRY}." if versions else None
            if isinstance(error, Damaged):
                remedy = f"Put the file back from a backup {remedies.AND_RETRY}."
            for name in names:
                self._drop(name, problem, remedy)
            return {}
        return values

    def _drop(self, name: str, problem: str, remedy_for_all: str | None = None) -> None:
        """A problem with the environment or the files affects earlier checkpoints too."""
        position = 0 if remedy_for_all else self._state["variables"].get(name, 0)
        holders = [each for each, names in self._state["reads"].items() if name in names and kind_of(name)]
        remedy = remedy_for_all or "Make it in a cell that is tagged `setup`, or in the cell that uses it."
        self._dropped[name] = loss(
            f"{described(name)} {problem}", position, *holders or [name], remedy=remedy, keep=True
        )

    def _versions(self) -> str:
        """A sentence about what has been upgraded, if anything has."""
        before = self._state["libraries"] | {"Python": self._state["python"][2]}
        now = versions(list(before)) | {"Python": python_here()[2]}
        if not (changed := [name for name in before if now.get(name, before[name]) != before[name]]):
            return ""
        then, here = (", ".join(f"{name} {each[name]}" for name in changed) for each in (before, now))
        return f"The checkpoint was saved with {then}, and the kernel now has {here}. "

    def _apply(self, values: dict[str, Any]) -> None:
        session = self._session
        for name in session.shell.variables():
            del session.namespace[name]
        session.namespace.update({name: values[name] for name in self._state["variables"] if name in values})
        writers: dict[str, Callable[[Any], object]] = {OUTPUTS: session.shell.write_outputs}
        for name in [name for group in self._state["groups"] for name in names_in(group)]:
            if kind_of(name) in (ATTRIBUTE, CONTENTS):
                writers[name] = partial(session.attributes.write, name)
            elif kind_of(name) == DATABASE:
                writers[name] = partial(session.databases.write, name)
        # The notebook's own filters, which may turn a warning into an error, are the last to be written.
        warnings.simplefilter("ignore")
        for name, write in (writers | {name: each[1] for name, each in session.settings().items()}).items():
            try:
                if name in values:
                    write(values[name])
            except Exception as error:
                message = f"{described(name)} cannot be restored ({type(error).__name__}: {error})."
                raise NotRestored(f"{message} {self._versions()}".strip()) from None
        session.imports.go_to(self._state["place"], self._state, is_final=True)
        session.databases.note_all()

    def _go_on_from_here(self, values: dict[str, Any]) -> None:
        """Leaves the session as it was after the last finished cell."""
        session, state = self._session, self._state
        session.awaiting_holders.clear()
        session.cells, session.reads = list(self._finished), state["reads"]
        outputs = [each | {"is_kept": True} for each in state["losses"] if "Out" in each["needed_by"]][:1]
        kept = [each for each in state["losses"] if each["is_kept"] and "Out" not in each["needed_by"]]
        session.kept_losses = [*kept, *outputs, *self._dropped.values()]
        session.bindings = {
            name: (id(value), state["variables"].get(name, 0)) for name, value in values.items()
        }
        session.remade = {
            n: each for n, each in session.remade.items() if each.position == IMPORT and n not in values
        }
        setups = [position for position, cell in enumerate(self._finished) if cell.is_setup]
        fresh = {name: values[name] for name in state["fresh"] if name in values}
        for name, value in fresh.items():
            session.remade[name] = Remade(held(value), state["variables"].get(name, setups[-1]), UNKNOWN)
        with quietly():  # This takes their fingerprints.
            Groups(session.saving(None), session.resources, session.remade, setups[-1] if setups else 0).add(
                fresh
            )
