"""All that the extension does, apart from HTTP. Its methods block, so they are called off the event loop.

Views are imported where they are used, so that they cost nothing as Jupyter starts.
"""

import os
import threading
from collections.abc import Callable
from logging import Logger, LoggerAdapter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import to_builtins

from axiom_nb.client import homes
from axiom_nb.lab.choices import Choices
from axiom_nb.lab.homes import Homes
from axiom_nb.model.errors import AxiomError, InvalidInput, NotFound, require_choice
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import HOME_VARIABLE

if TYPE_CHECKING:
    from axiom_nb.lab.panels import Panel

# What happens in a home is pushed. That a home has appeared or gone can only be looked for.
_REVIEW_S = 2
_COMMANDS = ("create", "keep")
_FLOW_FILE_COMMANDS = ("guide", "check", "publish")


class Service:
    def __init__(self, root: Path, choices: Choices, log: "Logger | LoggerAdapter[Logger]") -> None:
        self._root, self._choices, self._log = root.resolve(), choices, log
        self._homes = Homes()
        self._panels: set[Panel] = set()
        self._troubles: dict[Path, str] = {}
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

    def panel(self, view: str, path: str, send: Callable[[JsonObject], object]) -> "Panel":
        from axiom_nb.lab.panels import VIEWS, Panel

        require_choice("The panel", view, VIEWS)
        (panel := Panel(self._homes, self._choices, view, self._located(path), send)).review()
        self._panels.add(panel)
        return panel

    def close(self, panel: "Panel") -> None:
        self._panels.discard(panel)
        panel.close()

    def perform(self, command: str, path: str, arguments: JsonObject) -> Json:
        """Each command is about the home that is nearest to `path`."""
        require_choice("The command", command, _COMMANDS + _FLOW_FILE_COMMANDS)
        if command in _FLOW_FILE_COMMANDS:
            from axiom_nb.lab.flow_files import FlowFile

            return to_builtins(getattr(FlowFile(self._homes, self._located(path)), command)(**arguments))
        return getattr(self, f"_{command}")(self._located(path), **arguments)

    def _create(self, path: Path) -> None:
        homes.prepare(homes.find_folder(None, path))
        self._review()

    def _keep(self, path: Path, folder: str, wanted: bool) -> None:
        """`folder` is the home that the user was shown when they chose."""
        if str(found := homes.find_folder(None, path)) != folder or not found.is_dir():
            raise NotFound(f"{folder} is no longer the home here.")
        self._choices.keep(found, wanted)
        self._review()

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
        return home.is_relative_to(self._root) or home == homes.find_folder(None, self._root)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._review()
            except Exception:
                self._log.exception("Axiom NB could not review its homes.")
            self._stopping.wait(_REVIEW_S)

    def _review(self) -> None:
        with self._reviewing:
            kept = {home for home in self._choices.kept() if self._serves(home)}
            self._homes.tidy(kept)
            for home in kept:
                self._execute(home)
            for panel in list(self._panels):
                panel.review()

    def _execute(self, home: Path) -> None:
        try:
            self._homes.execute(home)
            self._troubles.pop(home, None)
        except AxiomError as error:
            if self._troubles.get(home) != str(error):
                self._log.error("Axiom NB cannot keep %s running: %s", home, error)
            self._troubles[home] = str(error)
