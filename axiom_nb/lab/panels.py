"""What one panel of JupyterLab shows: a view of the home that is nearest to a folder or a file."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from msgspec import to_builtins

from axiom_nb.client import Axiom, services_of
from axiom_nb.lab.choices import Choices
from axiom_nb.lab.homes import Homes
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.editing.questions import DASHBOARD
from axiom_nb.services.homes import find_folder
from axiom_nb.services.origins import on_behalf_of
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.definitions.notebook_files import dashboard_folder
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.schedules import NotebookSchedules
from axiom_nb.widgets.text import clipped
from axiom_nb.widgets.view import View

# A full disk or an edited notebook is a problem that no commit announces.
_REFRESH_S = 30


class HomeCounts(ReadModel):
    # Open tasks.
    count: int
    problems: int
    # The message of the first problem.
    headline: str


class HomeStatus(ReadModel):
    folder: str
    exists: bool
    kept: bool
    # Whether this server may be stopped when its user is away.
    may_be_stopped: bool
    # Why the home cannot be opened, or "".
    problem: str
    # Changes when the view is made again, which then has to be told whether it is visible.
    opening: int


class Counts(View):
    """The numbers on the sidebar's tab and in the status bar."""

    kind, label = "count", "Counts"
    commands = ()

    def state(self) -> HomeCounts:
        problems = self.services.problems.list()
        headline = clipped(problems[0].message) if problems else ""
        return HomeCounts(InboxPage.badge(self.ax) or 0, len(problems), headline)

    def html(self, state: HomeCounts) -> str:
        return str(state.count)


# Each takes the home, the panel's path, and the place that the panel had before a reload, if any.
VIEWS: dict[str, Callable[[Axiom, Path, Json], View]] = {
    "dashboard": lambda ax, _, place: Dashboard(ax, place=place),
    "inbox": lambda ax, _, place: Dashboard(ax, InboxPage(ax), place),
    "schedules": lambda ax, path, place: Dashboard(ax, NotebookSchedules(ax, path), place),
    "count": lambda ax, *_: Counts(ax),
}


class Panel:
    """Sends a feed's messages, and `{home}` whenever that changes. The other end is src/panel.ts."""

    def __init__(
        self,
        homes: Homes,
        choices: Choices,
        view: str,
        path: Path,
        place: Json,
        may_be_stopped: bool,
        send: Callable[[JsonObject], object],
    ) -> None:
        self._homes, self._choices, self._view, self._path, self._send = homes, choices, view, path, send
        self._place = place
        # The counts are shown whatever the user is doing, so they must not keep a home open.
        self._is_watcher = view == "count"
        self._shown: tuple[Axiom, Feed] | None = None
        self._held = ExitStack()
        self._status = HomeStatus("", False, False, may_be_stopped, "", 0)
        self._openings = 0
        self._refreshed_at = time.monotonic()
        self._lock = threading.Lock()
        self._closed = False

    def receive(self, message: JsonObject) -> None:
        """Each call has a context of its own, so the variable needs no reset."""
        on_behalf_of.set(DASHBOARD)
        dashboard_folder.set(self._path)
        if shown := self._shown:
            if reply := shown[1].receive(message):
                self._send(reply)
        elif "id" in message:
            self._send({"id": message["id"], "refusal": {"message": "The home is not open."}, "result": None})

    def review(self, has_file_changed: bool = False) -> None:
        """Follows a home that has been made, deleted, replaced or closed, and changes that made no commit."""
        with self._lock:
            if self._closed:
                return
            folder, old = find_folder(None, self._path), self._status
            exists = Home(folder).database.exists() if self._is_watcher else folder.is_dir()
            if self._shown and (self._shown[0].home != folder or not self._homes.is_open(self._shown[0])):
                self._drop()
            is_same = (old.folder, old.exists) == (str(folder), exists) and not has_file_changed
            is_unchanged = self._is_watcher and is_same and not self._homes.may_have_changed(folder)
            problem = self._open(folder) if exists and not self._shown and not is_unchanged else ""
            is_kept = folder in self._choices.kept()
            self._status = HomeStatus(
                str(folder), exists, is_kept, old.may_be_stopped, problem, self._openings
            )
            if is_new := self._status != old:
                self._send({"home": to_builtins(self._status)})
            is_due = has_file_changed or time.monotonic() - self._refreshed_at > _REFRESH_S
            if self._shown and (is_new or (is_due and self._shown[1].following)):
                self._refreshed_at = time.monotonic()
                self._shown[1].refresh(always=is_new)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._drop()

    def _open(self, folder: Path) -> str:
        """Returns what went wrong, or ""."""
        try:
            ax = self._held.enter_context(self._homes.using(folder, is_watcher=self._is_watcher))
            feed = Feed(VIEWS[self._view](ax, self._path, self._place), self._send)
        except AxiomError as error:
            self._drop()
            return worded(str(error), "screen")
        self._held.callback(feed.close)
        self._held.callback(services_of(ax).connection.on_close(feed.close))
        # The place belonged to this home, and not to one that may replace it.
        self._shown, self._openings, self._place = (ax, feed), self._openings + 1, None
        feed.follow(self._is_watcher)
        return ""

    def _drop(self) -> None:
        self._shown = None
        self._held.close()
