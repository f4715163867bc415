"""What one panel of JupyterLab shows: a view of the home that is nearest to a folder or a file."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from axiom_nb.client import Axiom
from axiom_nb.client.homes import find_folder
from axiom_nb.client.origins import on_behalf_of
from axiom_nb.lab.choices import Choices
from axiom_nb.lab.homes import Homes
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.definitions.drafts import DASHBOARD
from axiom_nb.widgets.definitions.notebook_files import dashboard_folder
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.triggers import NotebookTriggers
from axiom_nb.widgets.view import View


class InboxCount(View):
    kind, label = "count", "Open tasks"
    commands = ()

    def state(self) -> JsonObject:
        return {"count": InboxPage.badge(self.ax)}

    def html(self, state: JsonObject) -> str:
        return str(state["count"])


VIEWS: dict[str, Callable[[Axiom, Path], View]] = {
    "dashboard": lambda ax, _: Dashboard(ax),
    "inbox": lambda ax, _: InboxPage(ax),
    "count": lambda ax, _: InboxCount(ax),
    "triggers": NotebookTriggers,
}


class Panel:
    """Sends a feed's messages, and `{home}` whenever that changes. The other end is src/panel.ts."""

    def __init__(
        self, homes: Homes, choices: Choices, view: str, path: Path, send: Callable[[JsonObject], object]
    ) -> None:
        self._homes, self._choices, self._view, self._path, self._send = homes, choices, view, path, send
        # The count is there whatever the user is doing, so it must not be what keeps a home open.
        self._onlooker = view == "count"
        self._shown: tuple[Axiom, Feed] | None = None
        self._held = ExitStack()
        self._status: JsonObject = {}
        self._openings = 0
        self._lock = threading.Lock()
        self._closed = False

    def receive(self, message: JsonObject) -> None:
        """Called in a context of its own."""
        on_behalf_of.set(DASHBOARD)
        dashboard_folder.set(self._path)
        if shown := self._shown:
            if reply := shown[1].receive(message):
                self._send(reply)
        elif "id" in message:
            self._send({"id": message["id"], "refusal": {"message": "The home is not open."}, "result": None})

    def review(self) -> None:
        """Follows a home that has been made, deleted, replaced or let go."""
        with self._lock:
            if self._closed:
                return
            folder = find_folder(None, self._path)
            exists = Home(folder).database.exists() if self._onlooker else folder.is_dir()
            if self._shown and (self._shown[0].home != folder or not self._homes.is_open(self._shown[0])):
                self._drop()
            status = {"folder": str(folder), "exists": exists, "kept": folder in self._choices.kept()}
            same = all(self._status.get(key) == status[key] for key in ("folder", "exists"))
            resting = self._onlooker and same and not self._homes.may_have_changed(folder)
            problem = self._open(folder) if exists and not self._shown and not resting else ""
            if (status := status | {"problem": problem, "opening": self._openings}) != self._status:
                self._status = status
                self._send({"home": status})
                if self._shown:
                    self._shown[1].refresh(always=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._drop()

    def _open(self, folder: Path) -> str:
        """Gives what went wrong."""
        try:
            ax = self._held.enter_context(self._homes.using(folder, onlooker=self._onlooker))
            feed = Feed(VIEWS[self._view](ax, self._path), self._send)
        except AxiomError as error:
            self._drop()
            return str(error)
        self._held.callback(feed.close)
        self._held.callback(ax._on_close(feed.close))
        self._shown, self._openings = (ax, feed), self._openings + 1
        feed.follow(self._onlooker)
        return ""

    def _drop(self) -> None:
        self._shown = None
        self._held.close()
