"""What the pages that edit one definition share. The other end is src/shared/definition.tsx."""

from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar

from axiom_nb.client import Axiom
from axiom_nb.model.definitions import Definition, Kind
from axiom_nb.model.errors import Conflict, NotFound
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.services import origins
from axiom_nb.services.editing import removal
from axiom_nb.services.editing.questions import REPLACE, Confirmation, Saved, store_or_ask, unanswered
from axiom_nb.services.editing.removal import Removed
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import clipped
from axiom_nb.widgets.view import View


class DefinitionFacts(ReadModel):
    name: str
    title: str
    revision: int
    paused: bool
    # The notebook or file that it came from.
    place: str | None
    defined_at: datetime


class DefinitionPage(View):
    """With no name, it is the page of a new definition, and it gets its name when that is first saved."""

    defines: ClassVar[Kind]

    def __init__(self, ax: Axiom, name: str | None = None) -> None:
        super().__init__(ax, name)
        self.definitions = self.services.definitions
        self.name = name
        self._removed: Removed | None = None

    def place(self) -> JsonObject:
        return {"name": self.name}

    def pause(self, paused: bool) -> None:
        self.definitions.set_paused(self.existing().name, self.defines, paused)

    def remove(self, agreed: Sequence[str] = ()) -> Removed | Confirmation:
        outcome = removal.remove(self.definitions, self.defines, self.existing().name, agreed)
        self._removed = outcome if isinstance(outcome, Removed) else None
        return outcome

    def find(self, name: str | None) -> Definition | None:
        return next((each for each in self.definitions.current(self.defines) if each.name == name), None)

    def existing(self) -> Definition:
        if (found := self.find(self.name)) is None:
            raise NotFound(f"There is no {self.defines} {self.name!r}. It may have been removed.")
        return found

    def header(self, found: Definition | None) -> tuple[DefinitionFacts | None, Removed | None]:
        """Both are None on the page of a new definition."""
        if found is None:
            return None, None if self.name is None else self._removed or Removed(clipped(self.name), [])
        title, place = clipped(found.alias or found.name), found.file or found.origin
        defined_at = to_datetime(found.defined_at)
        return DefinitionFacts(found.name, title, found.revision, found.paused, place, defined_at), None

    def store(self, entry: Entry, revision: int | None, agreed: Sequence[str]) -> Saved | Confirmation:
        """`revision` is the one that the user edited."""
        name, old = entry["name"], self.find(entry["name"])
        if old and name != self.name:
            raise Conflict(f"The {self.defines} {name!r} exists already. Choose another name.")
        questions = []
        if old and old.revision != revision:
            questions.append(f"Revision {old.revision} was saved while you were editing.")
        if unanswered(questions, agreed):
            return Confirmation(questions, REPLACE)
        outcome = store_or_ask(self.definitions, entry, origins.origin(), agreed, bool(questions))
        if isinstance(outcome, Saved):
            self.name = name
        return outcome
