"""The types of source: their settings, their trigger notebooks, and what they already hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from axiom_nb.model.contents import Executable, SourceContent
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.registry import Registry
from axiom_nb.sources.polling import SECRET_VARIABLE


@dataclass(frozen=True)
class SourceType:
    # Each poll runs it, with the source's `name` and settings as its parameters.
    notebook: Path
    # Checks the user's settings, which it takes by name after the folder at which relative paths begin.
    settings: Callable[..., JsonObject]
    # The notebook finds the value of the source's secret in the variable AXIOM_SOURCE_SECRET.
    secret: Literal["required", "optional", "none"] = "optional"
    # Given the settings and the secret's value, returns a cursor past all that exists already.
    first_cursor: Callable[[JsonObject, str | None], Json] | None = None


TYPES = Registry[SourceType](
    "A source's type",
    "axiom_nb.sources",
    {name: f"axiom_nb.sources.settings:{name.upper()}" for name in ("github", "jira", "folder", "query")},
)


def trigger_notebook(source: SourceContent) -> Executable:
    """A source, in the form of a scheduled notebook.

    The notebook is looked up for each poll, so that a home outlives an upgrade or a move of the package.
    """
    secret = f"${{secret:{source.secret}}}" if source.secret else ""
    path = str(TYPES[source.type].notebook)
    return Executable.read({"path": path, "environment": {SECRET_VARIABLE: secret}})
