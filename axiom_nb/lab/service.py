"""All that the extension does, apart from HTTP. Its methods block, so they are called off the event loop.

Views are imported where they are used, so that they cost nothing as Jupyter starts.
"""

import os
import threading
from collections.abc import Callable
from importlib import import_module
from logging import Logger, LoggerAdapter
from pathlib import Path
from typing import TYPE_CHECKING

from axiom_nb.client import services_of
from axiom_nb.lab.activity import Activity
from axiom_nb.lab.choices import Choices
from axiom_nb.lab.homes import Homes
from axiom_nb.model.errors import AxiomError, InvalidInput, NotFound, require_choice
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import HOME_VARIABLE
from axiom_nb.services import homes

if TYPE_CHECKING:
    from axiom_nb.lab.panels import Panel

# Changes in a home are pushed, but a home that appears or goes can only be found by looking.
_REVIEW_S = 2
_FLOW_FILE_COMMANDS = ("guide", "check", "publish")
_NOTEBOOK_SUFFIXES = (".ipynb", ".py", ".md", ".myst", ".rmd", ".r", ".jl")


class Service:
    def __init__(
        self, root: Path, choices: Choices, activity: Activity, log: "Logger | LoggerAdapter[Logger]"
    ) -> None:
        self._root, self._choices, self._log = root.resolve(), choices, log
        self._activity, self._homes = activity, Homes()
        self._commands: dict[str, Callable[..., Json]] = {
            "create": self._create,
            "keep": self._keep,
            "kept": self._kept,
            "locate": self._locate,
        }
        self._panels: set[Panel] = set()
        self._errors: dict[Path, str] = {}
        self._stopping = threading.Event()
        self._reviewing = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="axiom-lab", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._homes.close()
        if self._thread.is_alive():
            self._thread.join(_REVIEW_S)

    def panel(self, view: str, path: str, place: Json, send: Callable[[JsonObject], object]) -> "Panel":
        from axiom_nb.lab.panels import VIEWS, Panel

        require_choice("The panel", view, VIEWS)
        located, may_be_stopped = self._located(path), self._activity.may_be_stopped
        (panel := Panel(self._homes, self._choices, view, located, place, may_be_stopped, send)).review()
        self._panels.add(panel)
        return panel

    def close(self, panel: "Panel") -> None:
        self._panels.discard(panel)
        panel.close()

    def perform(self, command: str, path: str, arguments: JsonObject) -> Json:
        """Each command is about the home that is nearest to `path`."""
        require_choice("The command", command, [*self._commands, *_FLOW_FILE_COMMANDS])
        if command in _FLOW_FILE_COMMANDS:
            _import_views()
            from axiom_nb.lab.flow_files import FlowFile

            return getattr(FlowFile(self._homes, self._located(path)), command)(**arguments)
        return self._commands[command](self._located(path), **arguments)

    def file_saved(self, path: str) -> None:
        if path.lower().endswith(_NOTEBOOK_SUFFIXES):
            self._review(has_file_changed=True)

    def file_renamed(self, old_path: str, new_path: str) -> None:
        """Definitions follow a notebook, or a folder of notebooks, to its new name."""
        old, new = (self._located(each) for each in (old_path, new_path))
        if not (new.is_dir() or old_path.lower().endswith(_NOTEBOOK_SUFFIXES)):
            return
        # Definitions hold resolved paths. A renamed link is not its target, so only folders are resolved.
        old, new = (each.parent.resolve() / each.name for each in (old, new))
        nearest = {homes.find_folder(None, each.parent) for each in (old, new)}
        for home in nearest | self._kept_homes():
            if Home(home).database.exists():
                _import_views()
                try:
                    with self._homes.using(home) as ax:
                        services_of(ax).stored_notebooks.follow_rename(old, new)
                except AxiomError as error:
                    self._log.error("The schedules in %s could not follow %s: %s", home, new, error)
        self._review(has_file_changed=True)

    def _create(self, path: Path) -> None:
        homes.prepare(homes.find_folder(None, path))
        self._review()

    def _keep(self, path: Path, folder: str, wanted: bool) -> None:
        """`folder` is the home that the user was shown when they chose."""
        if not (Path(folder).is_absolute() and os.path.isdir(folder) and self._serves(Path(folder))):
            raise NotFound(f"{folder} is not a home that this Jupyter server can keep running.")
        self._choices.keep(Path(folder), wanted)
        self._review()

    def _kept(self, path: Path) -> list[str]:
        """For each home that is kept running, a path in JupyterLab that leads to it."""
        inside = (home.parent for home in self._kept_homes() if home.parent.is_relative_to(self._root))
        return sorted(self._in_lab(folder) for folder in inside)

    def _locate(self, path: Path, file: str) -> str | None:
        """The path in JupyterLab of a file that is given by its absolute path, if JupyterLab serves it."""
        found = Path(os.path.normpath(file))
        return self._in_lab(found) if found.is_relative_to(self._root) and os.path.isfile(found) else None

    def _in_lab(self, path: Path) -> str:
        return "/".join(path.relative_to(self._root).parts)

    def _located(self, path: str) -> Path:
        """As in Jupyter's own API, a path is relative to the root and cannot climb out of it."""
        located = Path(os.path.normpath(self._root / path.strip("/")))
        if "\0" in path or not located.is_relative_to(self._root):
            raise InvalidInput(f"{path!r} is not in the folder that Jupyter serves.")
        return located

    def _serves(self, home: Path) -> bool:
        """Whether a panel of this server could show the home, and so stop it."""
        if os.environ.get(HOME_VARIABLE):
            return home == homes.find_folder(None)
        return (
            home.is_relative_to(self._root) and home == homes.find_folder(None, home.parent)
        ) or home == homes.find_folder(None, self._root)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._review()
            except Exception:
                self._log.exception("Axiom NB could not review its homes.")
            self._stopping.wait(_REVIEW_S)

    def _kept_homes(self) -> set[Path]:
        return {home for home in self._choices.kept() if self._serves(home)}

    def _review(self, has_file_changed: bool = False) -> None:
        with self._reviewing:
            self._homes.close_idle(kept := self._kept_homes())
            if kept:
                _import_views()
                self._activity.report()
            for home in kept:
                self._execute(home)
            for panel in list(self._panels):
                panel.review(has_file_changed)

    def _execute(self, home: Path) -> None:
        try:
            self._homes.execute(home)
            self._errors.pop(home, None)
        except AxiomError as error:
            if self._errors.get(home) != str(error):
                self._log.error("Axiom NB cannot keep %s running: %s", home, error)
            self._errors[home] = str(error)


def _import_views() -> None:
    """All threads import this first, since two that enter a package by different modules can deadlock."""
    import_module("axiom_nb.lab.panels")
