"""Asks the user before a change that they may not intend. The other end is src/shared/questions.tsx.

A command returns a `Confirmation` instead of acting. If the user agrees, it is sent again with the questions
in `agreed`. An answer counts only for the exact words that were shown, so if the facts have changed in the
meantime, the user is asked again.
"""

from collections.abc import Collection

from axiom_nb.model.errors import DefinitionConflict
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.read_models import ReadModel

# The dashboard is an origin of its own, so that it and a notebook never replace each other's work unasked.
DASHBOARD = "the dashboard"
REPLACE = "Replace it"


class Confirmation(ReadModel):
    questions: list[str]
    # The label of the button that agrees.
    button: str
    # The name that a workflow is to be given before it is sent again.
    new_name: str | None = None


class Saved(ReadModel):
    name: str
    revision: int
    # False if the newest revision had this content already.
    is_changed: bool


def unanswered(questions: list[str], agreed: Collection[str]) -> bool:
    return any(question not in agreed for question in questions)


def store_or_ask(
    definitions: Definitions, entry: Entry, origin: str, agreed: Collection[str], replace: bool
) -> Saved | Confirmation:
    """Stores the definition. Unless `replace` is set, it first asks if another notebook or file owns it."""
    kind, name = entry["kind"], entry["name"]
    before = next((each.revision for each in definitions.current(kind) if each.name == name), None)
    try:
        [defined] = definitions.store([entry], origin, replace)
    except DefinitionConflict as conflict:
        question = (
            f"The {kind} {name!r} was defined in {' and '.join(sorted(conflict.places))}. "
            "If you replace it here, defining it there again will be refused until that says to replace it."
        )
        if question not in agreed:
            return Confirmation([question], REPLACE)
        [defined] = definitions.store([entry], origin, replace=True)
    return Saved(name, defined.revision, defined.revision != before)
