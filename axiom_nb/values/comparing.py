"""Whether two stored values stand for the same value."""

from collections.abc import Mapping
from typing import Any

from axiom_nb.model.data.markers import is_wrapper
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.values.decoding import decode
from axiom_nb.values.equality import same
from axiom_nb.values.pictures import PICTURE_NAME
from axiom_nb.values.storage import UnreadableValue


def same_stored(first: Json, second: Json, home: Home, namespace: Mapping[str, Any]) -> bool:
    """One object can be pickled in several ways, and one figure drawn in several.

    So values that are stored differently are loaded, first with the pictures that were stored for their
    figures, and then with the figures themselves.
    """
    if first == second or (pictured := (_pictured(first), _pictured(second)))[0] == pictured[1]:
        return True
    pairs = [pictured] if pictured == (first, second) else [pictured, (first, second)]
    try:
        return any(same(*(decode(each, home, namespace=namespace) for each in pair)) for pair in pairs)
    except UnreadableValue:
        return False


def _pictured(stored: Json) -> Json:
    """Puts each figure's picture in place of its pickle, which changes whenever the figure is drawn."""
    if is_wrapper(stored) and isinstance(form := stored["json"], dict) and form.get("name") == PICTURE_NAME:
        return form
    if isinstance(stored, dict):
        return {key: _pictured(item) for key, item in stored.items()}
    return list(map(_pictured, stored)) if isinstance(stored, list) else stored
