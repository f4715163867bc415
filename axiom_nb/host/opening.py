"""What the host does as it opens a home, and what it tells each process that opens it."""

import os
from contextlib import suppress
from pathlib import Path

from axiom_nb.engine.cron import changed_since_format_1
from axiom_nb.host import moving
from axiom_nb.host.between import maintain
from axiom_nb.host.endpoint import Handlers
from axiom_nb.host.reading import on_own_thread
from axiom_nb.host.writer.loop import Maintenance, Writer
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.host_requests import GetOpeningWarnings, OfferInterpreter
from axiom_nb.store import Store
from axiom_nb.store.edits import Edit


def prepare(home: Home, store: Store) -> None:
    """Brings the stored paths up to date in one transaction, before the core is loaded."""
    if home.in_memory:
        return
    with store.edit() as edit:
        # Format 1 recorded no folder.
        if is_first := edit.get("folder") is None:
            edit.notify(*_changed_schedules(edit))
        if is_first or home.project:
            edit.set("folder", str(home.folder))
        moving.relocate(edit, home)


def _changed_schedules(edit: Edit) -> list[str]:
    return [
        f"The schedule {name!r} ({line}) now fires on fewer days. As in cron, when either day field begins "
        "with *, both must match. To fire when either does, write the days out, as in 1-31/2 for */2."
        for name, line in edit.read("cron_lines")
        if changed_since_format_1(line)
    ]


class Arrivals:
    """Answers the requests that a process makes as it opens the home."""

    def __init__(self, home: Home, writer: Writer, closing: StopFlag) -> None:
        self._home, self._writer, self._closing = home, writer, closing
        # What the engine committed as it loaded concerns no path, and folding it would delay the opening.
        self._loaded_at = writer.store.last
        self.handlers: Handlers = {
            GetOpeningWarnings: on_own_thread(self._warnings),
            OfferInterpreter: on_own_thread(self._replace_interpreters),
        }

    def _warnings(self, message: GetOpeningWarnings, stop: StopFlag) -> list[str]:
        """They are kept until a process that executes has seen them, since any other may have no user."""
        notices: list[str] = []
        # A home on a full disk still opens.
        with suppress(HomeError), self._writer.store.edit(self._loaded_at) as edit:
            notices += [*(edit.get("notices") or ()), *moving.outside_warnings(edit)]
            if message.executes and not self._home.in_memory:
                notices += self._left_behind(edit)
                edit.set("notices", None)
                edit.set("folder", str(self._home.folder))
        return notices

    def _left_behind(self, edit: Edit) -> list[str]:
        """A backup, or any other home that is no project's `.axiom`, keeps its paths wherever it is."""
        if (former := Path(edit.get("folder"))) == self._home.folder or not moving.uses(edit, former.parent):
            return []
        return [
            f"This home was at {former}, and its definitions go on using the files in {former.parent}. "
            "Their paths follow a home only when it is a project's .axiom folder."
        ]

    def _replace_interpreters(self, message: OfferInterpreter, stop: StopFlag) -> None:
        def replace(maintenance: Maintenance) -> None:
            with maintenance.store.edit() as edit:
                moving.replace_interpreters(edit, gone, message.python)
            maintenance.has_rewritten_rows = True

        with suppress(HomeError):
            with self._writer.store.edit(self._loaded_at) as edit:
                gone = {path for path in edit.read("interpreters") if not os.path.exists(path)}
            if gone and os.path.exists(message.python):
                maintain(self._writer, self._closing, replace)
