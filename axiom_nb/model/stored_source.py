"""The stored form of a function's source. `stored_code/` captures it and rebuilds the function."""

from typing import NotRequired, TypedDict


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
    # The digest of each project module that the function or its setups import. It is absent if there are
    # none.
    modules: NotRequired[dict[str, str]]
    # Warnings for a run in another process, which may lack something that the defining process had.
    caveats: NotRequired[list[str]]
    # What the definition was assigned to, if other functions may share its name.
    variable: NotRequired[str]


class StoredSetup(TypedDict):
    makes: list[str]
    source: StoredSource
