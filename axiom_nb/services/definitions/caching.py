"""Checks the settings of an action's cache."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypedDict

from axiom_nb.model import remedies
from axiom_nb.model.errors import InvalidInput, require_choice, require_text
from axiom_nb.model.options.caching import CacheSettings
from axiom_nb.model.times import Duration, positive_duration_us
from axiom_nb.model.values import JsonObject

PathLike = str | os.PathLike[str]


class CacheOptions(TypedDict, total=False):
    # Gives an equal step the earlier result, for good or for that long.
    cache: bool | Duration | None
    # The paths or globs of files that it reads.
    depends_on: PathLike | Iterable[PathLike] | None
    # With "home", subjects share their results.
    cache_scope: Literal["subject", "home"] | None


def cache_settings(given: CacheOptions, folder: Path | None = None) -> JsonObject:
    """Without a cache this is empty, so that a definition keeps the digest that it had in format 1."""
    cache, paths, scope = given.get("cache"), given.get("depends_on"), given.get("cache_scope")
    if cache is None or cache is False:
        if cache is None and (paths or scope):
            raise InvalidInput(f"{'depends_on' if paths else 'cache_scope'} {remedies.NEEDS_CACHE}")
        return {}
    require_choice("cache_scope", scope or "subject", ["subject", "home"])
    several = [paths] if isinstance(paths, str) or not isinstance(paths, Iterable | None) else paths or ()
    texts = [os.fspath(path) if isinstance(path, os.PathLike) else path for path in several]
    patterns = [os.path.expanduser(require_text("A path in depends_on", text)) for text in texts]
    settings: CacheSettings = {
        "for_us": None if cache is True else positive_duration_us("cache", cache),
        "is_by_subject": scope != "home",
        "depends_on": sorted(set(patterns)),
        "folder": os.path.abspath(folder or "."),
    }
    return {"cache": settings}
