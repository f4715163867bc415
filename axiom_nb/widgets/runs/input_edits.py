"""Inputs that were edited as JSON. A form shows only their JSON form, and loads none of them."""

import json
from contextlib import suppress

from axiom_nb.client import origins
from axiom_nb.model.data.markers import MARKER, is_wrapper, json_form
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values import encode, scalars


class InputEdits:
    def __init__(self, old: JsonObject, edited: JsonObject) -> None:
        self._old, self._edited = old, edited
        # Text is compared, since 1, 1.0 and True are equal.
        self._untouched = {
            name
            for name in old.keys() & edited
            if json.dumps(json_form(old[name])) == json.dumps(edited[name])
        }

    @property
    def plain(self) -> JsonObject:
        """To be stored as any inputs are, before `stored` takes the place of some."""
        return {name: None if name in self._untouched else value for name, value in self._edited.items()}

    def stored(self, home: Home) -> JsonObject:
        """Those that keep their types. It warns of each that does not."""
        kept = {}
        for name, value in self._edited.items():
            old = self._old.get(name)
            if name in self._untouched:
                kept[name] = old
            elif same_type := _of_same_type(old, value, home):
                kept[name] = same_type
            elif f'"{MARKER}"' in json.dumps(old):
                origins.warn(
                    [
                        f"The input {name!r} had a type that JSON lacks, and is now the plain JSON that you "
                        "typed. To give it such a type, call ax.schedule."
                    ]
                )
        return kept


def _of_same_type(old: Json, value: Json, home: Home) -> Json:
    """A date that is changed to another stays a date, and so does all that is shown as its own text."""
    if is_wrapper(old) and isinstance(value, str) and old.get("text") == old["json"]:
        with suppress(LookupError, TypeError, ValueError, ArithmeticError):
            return encode(scalars.read(old["type"], value), "The input", home, exact=True)
    return None
