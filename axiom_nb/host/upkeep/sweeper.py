"""Removes idle workspaces and old checkpoints, as the settings say, and what dead attempts left."""

import logging
import threading
from pathlib import Path
from secrets import token_hex

from axiom_nb.engine.core import Core
from axiom_nb.host.between import ask_core
from axiom_nb.host.clock import Clock
from axiom_nb.host.upkeep import old_checkpoints
from axiom_nb.host.writer.loop import Maintenance, Writer
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.platform import folders
from axiom_nb.settings import read_settings

_log = logging.getLogger("axiom_nb")

_EVERY_S = 3600
_DAY_US = 86_400 * SECOND_US
_TO_REMOVE = ".removed-"


class Sweeper:
    def __init__(self, home: Home, clock: Clock, writer: Writer) -> None:
        self._home, self._clock, self._writer = home, clock, writer
        self._due_at = 0
        self._is_due = False
        self._wake, self._closing = threading.Event(), StopFlag()
        writer.probe(self._check_if_due)
        threading.Thread(target=self._run, name="axiom-sweeper", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()

    def _check_if_due(self, core: Core) -> bool:
        """A probe that stays for good. Nothing is removed unless some process executes."""
        if core.now >= self._due_at and core.parts.workers.executing:
            self._due_at, self._is_due = core.now + _EVERY_S * SECOND_US, True
            self._wake.set()
        return False

    def _run(self) -> None:
        while not self._closing.is_set():
            if not self._wake.wait(_EVERY_S):
                self._writer.probe(lambda core: True)  # Nothing else may wake an idle home.
            self._wake.clear()
            try:
                if self._is_due and not self._closing.is_set():
                    self._is_due = False
                    self._sweep_attempts()
                    self._find_idle_workspaces()
                    old_checkpoints.remove(self._home, self._writer, self._closing)
                for folder in self._home.workspaces.glob(f"{_TO_REMOVE}*"):
                    folders.remove(folder)
            except (AxiomError, OSError) as error:
                if not self._closing.is_set():
                    _log.warning("Axiom NB could not remove idle folders: %s", error)

    def _sweep_attempts(self) -> None:
        """The folders are listed first, so that an attempt which begins meanwhile keeps its own."""
        if found := [folder for folder in self._home.attempts.glob("*") if folder.name.isdecimal()]:
            live = ask_core(self._writer, self._closing, _attempts_under_way)
            for folder in found:
                if int(folder.name) not in live:
                    folders.remove(folder)

    def _find_idle_workspaces(self) -> None:
        days = read_settings(self._home)["workspaces"].get("idle_days")
        if days and self._home.workspaces.is_dir():
            since = self._clock._now_us() - round(days * _DAY_US)
            if idle := [f for f in self._home.workspaces.iterdir() if not self._changed(f, since)]:
                self._writer.maintain(lambda maintenance: self._mark_for_removal(maintenance, idle, since))

    def _changed(self, folder: Path, since: int) -> bool:
        # A date far ahead is a wrong one, and would keep the folder for ever.
        latest = self._clock._now_us() + _DAY_US
        return any(since < status.st_mtime_ns // 1000 < latest for _, status in folders.contents(folder))

    def _mark_for_removal(self, maintenance: Maintenance, idle: list[Path], since: int) -> None:
        """The engine is paused, so that no run can start between the check and the renaming."""
        maintenance.store.fold()
        in_use = set(maintenance.store.read("subjects_in_use", since=since))
        for folder in idle:
            try:
                if folder.name not in in_use and not folder.name.startswith("."):
                    folder.rename(folder.with_name(_TO_REMOVE + token_hex(8)))
            except OSError as error:
                _log.warning("Axiom NB could not remove an idle workspace: %s", error)
        self._wake.set()


def _attempts_under_way(core: Core) -> set[int]:
    return {attempt.n for attempt in core.parts.attempts.under_way()}
