"""Rewrites the paths in a home when its project is no longer where it was.

The property `project` is the folder that the stored paths are relative to. The property `outside` lists
those that could not follow it, and each opening looks for them again.
"""

import os
import re
import sys
from functools import partial
from pathlib import Path

import orjson

from axiom_nb.host.moving import cursors, stored_paths
from axiom_nb.host.moving.former import former_projects
from axiom_nb.host.moving.stored_paths import Key, moved
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.store.edits import Edit


def relocate(edit: Edit, home: Home) -> None:
    recorded, outside = edit.get("project"), edit.get("outside") or []
    if (project := home.project) is None or (recorded == str(project) and not outside):
        return
    old = stored_paths.revisions(edit)
    if recorded is None:
        origins = [row[key] for row in edit.read("all_definitions") for key in ("origin", "file") if row[key]]
        formers = former_projects(project, old, origins)
        edit.notify(*(_INFERRED.format(former=former, project=project) for former in formers))
    else:
        formers = [Path(recorded)] if recorded != str(project) else []
    move = _Relocation(project, formers, outside, stored_paths.in_use(edit))
    new = {key: move.content(key, content) for key, content in old.items()}
    stored_paths.rewrite(edit, old, new, move.origin)
    for key in move.in_use:
        if key.kind == "source" and new[key] != old[key]:
            cursors.carry_over(edit, key.name, old[key]["inputs"], new[key]["inputs"])
    for former in formers:
        _warn_of_values(edit, former, project)
    edit.notify(*move.notices)
    edit.set("outside", move.outside)
    edit.set("project", str(project))


def outside_warnings(edit: Edit) -> list[str]:
    """One for each path of a definition in use that did not follow the project."""
    in_use = stored_paths.in_use(edit) if (outside := edit.get("outside") or []) else set()
    return list(dict.fromkeys(each["warning"] for each in outside if Key(*each["key"]) in in_use))


def uses(edit: Edit, folder: Path) -> bool:
    """Whether a definition has a path in that folder."""
    contents = stored_paths.revisions(edit)
    return any(
        Path(path).is_relative_to(folder)
        for key in stored_paths.in_use(edit)
        for path in stored_paths.paths_of(key, contents[key])
    )


def replace_interpreters(edit: Edit, gone: set[str], python: str) -> None:
    def replace(path: str, *, is_python: bool = False, modules: tuple[str, ...] = ()) -> str:
        return python if is_python and path in gone else path

    old = stored_paths.revisions(edit)
    stored_paths.rewrite(edit, old, {key: moved(key, content, replace) for key, content in old.items()})
    edit.set("outside", [each for each in edit.get("outside") or () if each["path"] not in gone])
    edit.notify(
        *(
            f"The interpreter {path} is gone, so what was defined with it now runs with {python}. To use "
            "another, define it again from there."
            for path in sorted(gone)
        )
    )


_INFERRED = (
    "This home's definitions were made in {former}, which seems to be where its project was. They now use "
    "the files in {project}. If one is meant to use that other folder, define it again from there."
)


class _Relocation:
    def __init__(
        self, project: Path, formers: list[Path], outside: list[JsonObject], in_use: set[Key]
    ) -> None:
        self._project, self._formers, self.in_use = project, formers, in_use
        self._was_outside = {(Key(*each["key"]), each["path"]): each for each in outside if each["relative"]}
        # Folders that the user wrote out in a definition. They stay as they are.
        self._written = {each["path"] for each in outside if not each["relative"]} | set(map(str, formers))
        self._outside: dict[tuple[Key, str, str | None], str] = {}
        self.notices: list[str] = []

    @property
    def outside(self) -> list[JsonObject]:
        return [
            {"key": list(key), "path": path, "relative": relative, "warning": warning}
            for (key, path, relative), warning in self._outside.items()
        ]

    def content(self, key: Key, content: JsonObject) -> JsonObject:
        text = orjson.dumps(moved(key, content, lambda path, **_: "")).decode()
        for folder in sorted(self._written - {str(self._project)}):
            if re.search(_pattern(folder), text):
                self._outside[key, folder, None] = (
                    f"The {key.kind} {key.name!r} names {folder}, where its project was before it came to "
                    f"{self._project}. Change that path, and define it again."
                )
        return moved(key, content, partial(self._path, key))

    def origin(self, path: str) -> str:
        """An origin is only compared, so it need not exist."""
        if relative := self._relative(path):
            return str(self._project / relative)
        return self._beside(path) or path

    def _path(self, key: Key, path: str, *, is_python: bool = False, modules: tuple[str, ...] = ()) -> str:
        what = f"The {key.kind} {key.name!r}"
        if is_python and path == sys.executable and os.path.exists(path):
            return path  # It is the user's choice for this project too.
        known = self._was_outside.get((key, path))
        if not (relative := known["relative"] if known else self._relative(path)):
            if (beside := self._beside(path)) and key in self.in_use:
                self.notices.append(f"{beside} has moved along with the project, and is used for {path}.")
            return beside or path
        if _holds(target := str(self._project / relative), modules):
            return target
        if not _holds(path, modules):
            if key in self.in_use and not is_python:
                self.notices.append(f"{what} uses {target}, which is missing. So is {path}, where it was.")
            return target
        missing = f"{target} lacks {' or '.join(modules)}" if modules else f"there is no {target}"
        self._outside[key, path, relative] = (
            f"{what} uses {path}, from where its project was, since {missing}. Put that in place and open "
            "the home again, or define it anew."
        )
        return path

    def _relative(self, path: str) -> str | None:
        """To the folder where the project was. A script may have been started through a link to that."""
        for spelling in (Path(path), Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))):
            for former in self._formers:
                if spelling.is_relative_to(former):
                    return str(spelling.relative_to(former))
        return None

    def _beside(self, path: str) -> str | None:
        """The home may be in a folder such as `notebooks`, and the folder above that is what moved."""
        for old in self._formers:
            new = self._project
            while old.name == new.name and old.parent.name:
                old, new = old.parent, new.parent
            if Path(path).is_relative_to(old) and not Path(path).is_relative_to(new):
                return str(target) if os.path.exists(target := new / Path(path).relative_to(old)) else None
        return None


def _holds(path: str, modules: tuple[str, ...]) -> bool:
    names = [os.path.join(path, module) for module in modules] or [path]
    return all(os.path.exists(name) or (modules and os.path.exists(f"{name}.py")) for name in names)


def _pattern(folder: str) -> str:
    """Finds the folder, or a path in it, in JSON text. Python and DuckDB read it alike."""
    literal = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", orjson.dumps(folder).decode()[1:-1])
    return rf"""(^|[^\w.-]){literal}[/"'\\]"""


def _warn_of_values(edit: Edit, former: Path, project: Path) -> None:
    """Paths in values are the user's data, and are left as they are."""
    pattern, where = _pattern(str(former)), f"in {former}, where the project was before it came to {project}"
    if runs := edit.read("runs_naming", pattern=pattern):
        edit.write("warn_runs", runs=runs, message=f"This run's values hold paths {where}.")
        edit.notify(f"The values of {len(runs):,} active runs hold paths {where}. Each has a warning.")
    for name in edit.read("triggers_naming", pattern=pattern):
        edit.notify(f"The cursor of the trigger {name!r} holds paths {where}. It may take old files for new.")
