"""What an answer writes when the context already has some of its keys."""

from collections.abc import Mapping

from axiom_nb.model.errors import Conflict
from axiom_nb.model.values import Json, JsonObject

STRATEGIES = ("LAST_WRITER_WINS", "FIRST_WRITER_WINS", "FAIL", "DEEP_MERGE")


class TaskFaulted(Conflict):
    """The answer fitted its form, but cannot be written."""


def resolved(values: JsonObject, context: Mapping[str, Json], strategy: str | None) -> JsonObject:
    """The keys to write. Raises instead of giving some of them."""
    taken = [key for key in values if context.get(key) is not None]
    if strategy == "FAIL" and taken:
        raise TaskFaulted(
            f"The context already has {', '.join(map(repr, taken))}, and the conflict strategy is FAIL, "
            "so nothing was written."
        )
    if strategy == "FIRST_WRITER_WINS":
        return {key: value for key, value in values.items() if context.get(key) is None}
    if strategy == "DEEP_MERGE":
        return values | {key: _merged(context[key], values[key]) for key in taken}
    return values


def _merged(old: Json, new: Json) -> Json:
    # A table or a file is stored as a marker, which is one value although it looks like an object.
    if not all(isinstance(side, dict) and "$axiom" not in side for side in (old, new)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
