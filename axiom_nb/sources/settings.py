"""The settings of each type of source. Those that are left become the parameters of its notebook."""

import os
import re
from inspect import signature
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from axiom_nb.model import remedies
from axiom_nb.model.errors import (
    InvalidInput,
    require_choice,
    require_names,
    require_path,
    require_text,
    unknown,
)
from axiom_nb.model.times import SECOND_US, Duration, Moment, duration_us, instant_us, to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.types import TYPES, SourceType

GITHUB_GROUPS = ("issues", "pulls", "pushes", "releases")


def checked(type: str, given: dict[str, Any], folder: Path) -> JsonObject:
    """Checks a source's settings. A relative path in them begins at `folder`."""
    _, *parameters = signature(TYPES[type].settings).parameters.values()
    known = [parameter.name for parameter in parameters]
    for name in sorted(given.keys() - known):
        raise InvalidInput(str(unknown(f"{type} setting", name, known, f"It takes {', '.join(known)}.")))
    given = {name: value for name, value in given.items() if value is not None}
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in given:
            raise InvalidInput(f"A {type} source needs {parameter.name}=.")
    return TYPES[type].settings(folder, **given)


def _github(
    _: Path,
    repositories: object,
    base_url: str = "https://api.github.com",
    since: Moment | None = None,
    overlap: Duration = "PT1H",
    watch: object = GITHUB_GROUPS,
) -> JsonObject:
    for group in (groups := require_names("watch", watch)):
        require_choice("Each of watch", group, GITHUB_GROUPS)
    names = _names("repositories", repositories, r"[\w-]+/(?!\.+$)[\w.-]+", "owner/name")
    return _service(base_url, since, overlap) | {"repositories": names, "watch": groups}


def _jira(
    _: Path,
    projects: object,
    base_url: str,
    user: str | None = None,
    since: Moment | None = None,
    overlap: Duration = "PT1H",
) -> JsonObject:
    keys = [key.upper() for key in _names("projects", projects, r"[A-Za-z]\w*", "OPS")]
    user = user if user is None else require_text("user", user)
    return _service(base_url, since, overlap) | {"projects": keys, "user": user}


def _folder(
    folder: Path,
    path: object,
    pattern: str = "*",
    recursive: bool = False,
    quiet: Duration = 5,
    existing: bool = False,
) -> JsonObject:
    return {
        "path": _path("path", path, folder),
        "pattern": require_text("pattern", pattern),
        "recursive": _flag("recursive", recursive),
        "quiet": _seconds("quiet", quiet),
        "existing": _flag("existing", existing),
    }


def _query(
    folder: Path,
    query: str,
    key: object,
    database: object = None,
    event: str = "row.added",
    ref: str | None = None,
    existing: bool = False,
) -> JsonObject:
    if not (keys := require_names("key", key)):
        raise InvalidInput("key names the column, or the columns, that tell rows apart.")
    if isinstance(database, str) and "://" in database:
        if re.search(r"://[^/@]*:[^@]*@", database):
            raise InvalidInput(f"A URL with a password belongs in a secret: {remedies.NAME_AS_SECRET}")
    elif database is not None:
        database = _path("database", database, folder)
    return {
        "query": require_text("query", query),
        "key": keys,
        "database": database,
        "event": require_text("event", event),
        "ref": ref if ref is None else require_text("ref", ref),
        "existing": _flag("existing", existing),
        "folder": str(folder),
    }


def _files_now(settings: JsonObject, _: str | None) -> Json:
    from axiom_nb.sources.folder import cursor_now

    return (
        None
        if settings["existing"]
        else cursor_now(settings["path"], settings["pattern"], settings["recursive"])
    )


def _rows_now(settings: JsonObject, url: str | None) -> Json:
    from axiom_nb.sources.query import cursor_now

    if settings["existing"]:
        return None
    return cursor_now(settings["query"], settings["key"], url or settings["database"], settings["folder"])


NOTEBOOKS = Path(__file__).with_name("notebooks")
# A service says when things happened. In a folder or a table, what is old has to be listed at the start.
GITHUB = SourceType(NOTEBOOKS / "github.ipynb", _github)
JIRA = SourceType(NOTEBOOKS / "jira.ipynb", _jira, secret="required")
FOLDER = SourceType(NOTEBOOKS / "folder.ipynb", _folder, secret="none", first_cursor=_files_now)
QUERY = SourceType(NOTEBOOKS / "query.ipynb", _query, first_cursor=_rows_now)


def _service(base_url: str, since: Moment | None, overlap: Duration) -> JsonObject:
    return {
        "base_url": _address(require_text("base_url", base_url).strip()),
        "since": None if since is None else to_iso(instant_us(since)),
        "overlap": _seconds("overlap", overlap),
    }


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[@?#\s]", url):
        raise InvalidInput("base_url is an http or https address with no password, query or fragment.")
    return url.rstrip("/")


def _names(what: str, given: object, pattern: str, example: str) -> list[str]:
    if not (names := [name.strip() for name in require_names(what, given)]):
        raise InvalidInput(f"{what} needs at least one name, such as {example!r}.")
    for name in names:
        if not re.fullmatch(pattern, name, re.ASCII):
            raise InvalidInput(f"Each of {what} is written like {example!r}, not {name!r}.")
    return list({name.lower(): name for name in names}.values())


def _path(what: str, given: object, folder: Path) -> str:
    text = require_text(what, os.fspath(given) if isinstance(given, os.PathLike) else given)
    return os.path.abspath(folder / require_path(text))


def _flag(what: str, given: object) -> bool:
    if not isinstance(given, bool):
        raise InvalidInput(f"{what} is true or false, not {given!r}.")
    return given


def _seconds(what: str, duration: Duration) -> float:
    if (length := duration_us(duration)) < 0:
        raise InvalidInput(f"{what} cannot be negative, as {duration!r} is.")
    return length / SECOND_US
