"""What the form of a schedule needs in order to save it."""

from collections.abc import Callable

from axiom_nb.model.errors import DefinitionConflict
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing.json_text import read_object
from axiom_nb.services.editing.questions import DASHBOARD as DASHBOARD
from axiom_nb.services.origins import on_behalf_of


def read_inputs(text: str, limits: Limits) -> JsonObject:
    return read_object("The input", text, limits)


def defined_from(origin: str, define: Callable[[], JsonObject]) -> JsonObject:
    """What `define` gives, or `{confirm}`: a question to which the answer is to send `replace`."""
    token = on_behalf_of.set(origin)
    try:
        return define()
    except DefinitionConflict as conflict:
        return {"confirm": f"It was defined in {' and '.join(sorted(conflict.places))}, with other content."}
    finally:
        on_behalf_of.reset(token)
