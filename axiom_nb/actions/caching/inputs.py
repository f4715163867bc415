"""Finds the inputs that name files. In JSON, a path is often no more than text."""

from collections.abc import Iterator

from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.markers import MARKER, is_wrapper
from axiom_nb.model.options.caching import CacheSettings
from axiom_nb.model.values import Json, JsonObject

_PATH = "PosixPath"
_LONGEST_PATH = 1024


def texts_in(
    inputs: JsonObject, declared: list[Field], cache: CacheSettings
) -> Iterator[tuple[str, str, bool]]:
    """The input's name, each text in it that could name a file, and whether that is known to be a path."""
    defaults = {field["name"]: field.get("defaultValue") for field in declared}
    annotated = cache.get("path_inputs", {})
    for name, value in (defaults | annotated | inputs).items():
        for text, is_path in _texts(value, name in annotated):
            yield name, text, is_path


def _texts(value: Json, is_path: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        # A separator such as "/" or "." is no reason to read a whole folder.
        if is_path or (len(value) <= _LONGEST_PATH and value.strip("./")):
            yield value, is_path
    elif is_wrapper(value):
        is_path = is_path or value["type"] == _PATH or _PATH in value.get("change", "")
        yield from _texts(value["json"], is_path)
    elif isinstance(value, list) or (isinstance(value, dict) and MARKER not in value):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, is_path)
