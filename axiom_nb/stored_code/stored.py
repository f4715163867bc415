"""The stored form of a function."""

import hashlib
import json
import re
from collections.abc import Callable

from axiom_nb.model import definitions
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.platform.interpreter import literal_eval

_OWN_PATH = re.compile(r"""(?<=^__file__ = )(['"]).*\1$""", re.MULTILINE)


def digest(source: StoredSource) -> str:
    return hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()[:16]


def code_of(kind: str, name: str, source: StoredSource) -> str:
    """The digest by which a process looks up the live function."""
    return definitions.digest([kind, name, without_notes(source)])


def without_notes(source: StoredSource) -> StoredSource:
    """Returns only the parts of the source that decide how it runs."""
    bare = source.copy()
    bare.pop("caveats", None)
    bare.pop("variable", None)
    return bare


def without_digests(source: StoredSource) -> StoredSource:
    """The source as the first release would have stored it."""
    bare = without_notes(source)
    bare.pop("modules", None)
    bare["setups"] = [each | {"source": without_digests(each["source"])} for each in source["setups"]]
    return bare


def relocated(source: StoredSource, move: Callable[[str], str]) -> StoredSource:
    """Returns the source with `move` applied to each of its paths, as a new capture would give it."""
    moved = source.copy()
    moved["folders"] = {module: move(folder) for module, folder in source["folders"].items()}
    moved["setups"] = [each | {"source": relocated(each["source"], move)} for each in source["setups"]]
    if "__file__" in source["names"]:
        moved["text"] = _OWN_PATH.sub(lambda line: repr(move(literal_eval(line[0]))), source["text"])
    return moved


def reference_of(value: object) -> tuple[str, str] | None:
    """The kind and name of one of our own objects."""
    return value._axiom_reference if hasattr(type(value), "_axiom_reference") else None  # type: ignore[attr-defined]
