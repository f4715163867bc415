"""Where the project of a home used to be, if the home did not record that. Format 1 did not."""

import os
from pathlib import Path
from typing import NamedTuple

from axiom_nb.host.moving.stored_paths import Key, paths_of, split_origin
from axiom_nb.model.contents import code_in, read_content
from axiom_nb.model.home import PROJECT_HOME
from axiom_nb.model.values import JsonObject


class _Evidence(NamedTuple):
    """That a folder was the project. The greater is the better."""

    # Paths below it that are in the project too.
    matches: int
    # It holds a home, as the original of a copy does.
    has_home: bool
    is_gone: bool
    # All else being equal, a folder in which code ran is likelier than the folders above it.
    is_named: bool
    paths: int
    depth: int


def former_projects(project: Path, contents: dict[Key, JsonObject], origins: list[str]) -> list[Path]:
    """There may be several, since the release could go on defining after each move."""
    named = {Path(path) for origin in origins if (path := split_origin(origin)[1])}
    folders = {Path(path) for words, path in map(split_origin, origins) if words and path}
    functions = (code_in(read_content(key.kind, stored)) for key, stored in contents.items())
    folders |= {Path(code.place[1]) for code in functions if code}
    named |= {Path(path) for key, content in contents.items() for path in paths_of(key, content)}
    paths = {path for path in named if not path.is_relative_to(project)}
    is_in_use_here, found = paths != named, []
    while candidates := {
        folder: evidence
        for folder in {above for path in paths for above in path.parents[:-1]} | (folders & paths)
        if _is_enough(evidence := _weigh(folder, project, paths, folder in folders), is_in_use_here)
    }:
        found.append(best := max(sorted(candidates), key=candidates.__getitem__))
        paths = {path for path in paths if not path.is_relative_to(best)}
        is_in_use_here = True
    return found


def _weigh(folder: Path, project: Path, paths: set[Path], is_named: bool) -> _Evidence:
    below = [path.relative_to(folder) for path in paths if path.is_relative_to(folder)]
    # A link that was left behind leads to the project itself.
    is_gone = not os.path.exists(folder) or os.path.samefile(folder, project)
    matches = sum(bool(path.parts) and os.path.exists(project / path) for path in below)
    has_home = os.path.isdir(folder / PROJECT_HOME)
    return _Evidence(matches, has_home, is_gone, is_named, len(below), len(folder.parts))


def _is_enough(evidence: _Evidence, is_in_use_here: bool) -> bool:
    """A home may never have moved, and have been used from other folders as well as from its own."""
    signs = bool(evidence.matches) + (evidence.has_home or evidence.is_gone)
    return signs > is_in_use_here
