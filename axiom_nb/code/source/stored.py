"""The stored form of a function."""

import hashlib
import json
from typing import TypedDict


class StoredSource(TypedDict):
    """Plain JSON that is equal for equal code, whichever process or cell defined it."""

    available: bool  # another process can rebuild the function
    why_not: str | None
    unbound: list[str]  # globals that are not defined yet
    name: str  # the function's name in `text`, or in `module`
    module: str | None  # set when the function is stored by import path
    text: str
    names: list[str]  # what `text` defines besides the function
    references: dict[str, list[str]]  # variable -> [kind, name] of an action, a workflow or the home
    folders: dict[str, str]  # top-level module that is not installed -> the folder to import it from
    setups: list["StoredSetup"]


class StoredSetup(TypedDict):
    makes: list[str]
    source: StoredSource


def digest(source: StoredSource) -> str:
    return hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()[:16]


def reference_of(value: object) -> tuple[str, str] | None:
    """The kind and name of one of our own objects."""
    return value._axiom_reference if hasattr(type(value), "_axiom_reference") else None  # type: ignore[attr-defined]
