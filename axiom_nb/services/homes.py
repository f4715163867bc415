"""Finds a home's folder, makes it, and reads its limits."""

import os
import re
import tempfile
from pathlib import Path

from axiom_nb.model.errors import HomeError, require_path
from axiom_nb.model.home import PROJECT_HOME, Home
from axiom_nb.model.limits import Limits
from axiom_nb.protocol.work import HOME_VARIABLE
from axiom_nb.settings import read_settings

Place = str | os.PathLike[str]

IN_MEMORY = ":memory:"
# The store's JSON writer goes no deeper than 255, and a value sits some levels down in a commit.
_MAX_JSON_DEPTH = 200


def find_folder(home: Place | None, near: Path | None = None) -> Path:
    if named := home or os.environ.get(HOME_VARIABLE):
        return require_path(named).resolve()
    here = Path.cwd() if near is None else near if near.is_dir() else near.parent
    places = [above / PROJECT_HOME for above in (here, *here.parents)]
    return next(filter(Path.is_dir, places), places[0]).resolve()


def prepare(folder: Path) -> Home:
    make_folder(folder)
    return Home(folder, limits_in(Home(folder)))


def make_folder(folder: Path) -> None:
    if re.search("[\ud800-\udfff]", str(folder)):
        raise HomeError(f"{str(folder)!a} cannot be a home, since its name is not valid UTF-8. Rename it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):  # A folder with other contents keeps its permissions, and stays in git.
            folder.chmod(0o700)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise HomeError(
            f"{folder} cannot be a home: {error.strerror}. Name a folder that you can write to."
        ) from None


def in_memory() -> Home:
    """A home in memory still needs a folder for notebooks and files, which is removed when it closes."""
    return Home(Path(tempfile.mkdtemp(prefix="axiom-")).resolve(), in_memory=True)


def limits_in(home: Home) -> Limits:
    limits = Limits(**read_settings(home)["limits"])
    if limits.json_depth > _MAX_JSON_DEPTH:
        raise HomeError(f"{home.settings}: the limit json_depth can be raised to {_MAX_JSON_DEPTH} at most.")
    return limits
