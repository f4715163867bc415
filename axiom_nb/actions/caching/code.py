"""The code that an action would run now, beyond what its revision holds."""

import os
import re
from collections.abc import Iterable, Iterator

from axiom_nb.actions.library import Library
from axiom_nb.actions.notebook.files import notebook_of, read_notebook
from axiom_nb.model.contents import ActionContent, Content, code_in, notebook_in, tools_in
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import JsonObject
from axiom_nb.stored_code.loaded import on_disk
from axiom_nb.stored_code.versions import imported_in, to_be_run

_MAGIC = re.compile(r"^(\s*)(?:[\w, ]+=\s*)?[%!].*$", re.MULTILINE)
_RUN = re.compile(r"""^\s*%run\s+(?:-\w+\s+)*(?:"([^"]+)"|'([^']+)'|(\S+))""", re.MULTILINE)
_CHANGES_SEARCH = re.compile(r"\bsys\.path\s*[.=+\[]|\baddsitedir\(|\bchdir\(|^\s*%cd\b", re.MULTILINE)
_FOLDER_NAME = re.compile(r"""["']([^"'\n\0]*)["']|^\s*%cd\s+(\S+)""", re.MULTILINE)
# How many of the folders above a notebook may be meant by a path that it computes.
_FOLDERS_UP = 3


def with_those_it_calls(content: Content, library: Library) -> list[Content]:
    """The action, and the newest revisions of the actions that it calls directly or has as tools."""
    found, seen = [content], set()
    for each in found:
        for kind, name in _called(each):
            if (kind, name) not in seen and (called := library.current(kind, name)):
                seen.add((kind, name))
                found.append(called)
    return found


def code_outside(content: Content, library: Library) -> list[str]:
    """The texts of a function's project modules, or of a notebook's cells and the files that they load."""
    if isinstance(content, ActionContent) and (code := content.code):
        is_live = code.digest in library.live and not content.executor
        if is_live and code.digest in library.unlike_source:
            raise InvalidInput("something that it uses has changed since it was stored. Define it again")
        return [version.text for version in to_be_run(code.source, is_live)]
    if settings := notebook_in(content):
        folder = os.path.dirname(settings.path)
        search = [folder, *settings.environment.get("PYTHONPATH", "").split(os.pathsep)]
        cells = _cells(notebook_of(settings))
        scripts = list(_scripts(cells, folder))
        python = [_MAGIC.sub(r"\1pass", text) for text in cells + scripts]
        search = [os.path.join(folder, each) for each in search]
        modules = imported_in(python, search)
        # Any of these may be the one that the notebook puts first.
        added = _folders_added(cells + scripts, folder)
        for first in added:
            modules += imported_in(python, [first, *search, *added])
        return [
            *cells,
            *scripts,
            *(version.text for version in {each.file: each for each in modules}.values()),
        ]
    return []


def modules_of_programs(paths: Iterable[str]) -> list[str]:
    """The texts of the project's modules that those of the files which are Python import."""
    programs = filter(None, (on_disk(path) for path in paths if path.endswith(".py")))
    return [
        found.text for each in programs for found in imported_in([each.text], [os.path.dirname(each.file)])
    ]


def _folders_added(cells: list[str], folder: str) -> list[str]:
    """Where cells that change `sys.path` or the working folder may look for modules.

    The paths are often computed. So this tries the texts in those cells, alone and in pairs, from the
    notebook's folder and from those above it.
    """
    if not (changing := "\n".join(filter(_CHANGES_SEARCH.search, cells))):
        return []
    names = {"", *(os.path.expanduser("".join(found)) for found in _FOLDER_NAME.findall(changing))}
    found = {os.path.join(folder, *[".."] * up) for up in range(_FOLDERS_UP + 1)}
    for _ in range(2):
        paths = {os.path.normpath(os.path.join(each, name)) for each in found for name in names}
        found = set(filter(os.path.isdir, paths))
    return sorted(found)


def _called(content: Content) -> Iterator[tuple[str, str]]:
    for kind, name in code.source["references"].values() if (code := code_in(content)) else ():
        if kind == "action":
            yield kind, name
    for tool in tools_in(content):
        yield ("toolset", tool[1:]) if tool.startswith("@") else ("action", tool)


def _cells(notebook: JsonObject) -> list[str]:
    return [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"]


def _scripts(cells: list[str], folder: str) -> Iterator[str]:
    """The code of the files that `%run` names, in the cells and in those files."""
    texts, seen = list(cells), set()
    for text in texts:
        for found in _RUN.findall(text):
            name = os.path.join(folder, "".join(found))
            if (path := name if os.path.exists(name) else f"{name}.py") not in seen:
                seen.add(path)
                try:
                    texts += (more := _cells(read_notebook(path)))
                except InvalidInput:  # It is missing, or its name is computed.
                    more = []
                yield from more
