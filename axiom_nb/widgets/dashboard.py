"""Views behind tabs, and the pages that their links lead to."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING

from axiom_nb.model.errors import AxiomError, Conflict, require_choice
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.definitions.actions import ActionPage, ActionsPage
from axiom_nb.widgets.definitions.subscription import SubscriptionPage
from axiom_nb.widgets.definitions.workflows import WorkflowPage, WorkflowsPage
from axiom_nb.widgets.events import EventPage, EventsPage, FiringsPage
from axiom_nb.widgets.files import FilePage
from axiom_nb.widgets.history import HistoryPage
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.runs.run import RunView
from axiom_nb.widgets.runs.run_list import RunsPage
from axiom_nb.widgets.subjects import SubjectsPage
from axiom_nb.widgets.text import html_table
from axiom_nb.widgets.timeline import TimelinePage
from axiom_nb.widgets.view import View

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

# In order. Each is made as `Tab(ax)` when first opened, and is drawn by its entry in src/views.ts.
TABS: list[type[View]] = [
    RunsPage,
    InboxPage,
    SubjectsPage,
    WorkflowsPage,
    ActionsPage,
    EventsPage,
    HistoryPage,
]
# What a link can lead to, made as `Page(ax, **args)`.
PAGES: list[type[View]] = [
    RunView,
    TimelinePage,
    EventPage,
    FiringsPage,
    SubscriptionPage,
    ActionPage,
    FilePage,
    WorkflowPage,
]
_TRAIL = 20


class Dashboard(View):
    """Every tab, or with `only`, that view and the pages that it links to. Only the shown page is queried."""

    kind, label = "dashboard", "Dashboard"
    commands = ("switch", "open", "back", "within")

    def __init__(self, ax: "Axiom", only: View | None = None) -> None:
        super().__init__(ax, only and only.identity)
        self._tabs: Sequence[type[View]] = () if only else TABS
        self._keys = count()
        # For each tab that has been opened, its own view and then the pages that were followed from it.
        self._trails: dict[str, list[tuple[int, View]]] = {}
        self._tab = (first := only or TABS[0](ax)).kind
        self._enter(first)

    @staticmethod
    def tab(kind: str) -> type[View]:
        require_choice("The view", kind, tabs := {each.kind: each for each in TABS})
        return tabs[kind]

    @property
    def shown(self) -> View:
        return self._trails[self._tab][-1][1]

    def switch(self, tab: str) -> None:
        """Choosing the current tab again goes back to its start."""
        require_choice("The tab", tab, [each.kind for each in self._tabs])
        if tab == self._tab:
            del self._trails[tab][1:]
        elif tab not in self._trails:
            self._trails[tab] = [(next(self._keys), self.tab(tab)(self.ax))]
        self._tab = tab

    def open(self, view: str, args: JsonObject) -> None:
        pages: dict[str, Callable[..., View]] = {each.kind: each for each in [*TABS, *PAGES]}
        require_choice("The page", view, pages)
        self._enter(pages[view](self.ax, **args))

    def back(self) -> None:
        if len(trail := self._trails[self._tab]) > 1:
            trail.pop()

    def within(self, page: int, command: str, args: JsonObject) -> Json:
        """A command names its page, so that one that was on its way during a move cannot reach another."""
        for trail in self._trails.values():
            if view := dict(trail).get(page):
                return view.perform(command, args)
        raise Conflict("That page has been closed.")

    def state(self) -> JsonObject:
        trail = self._trails[self._tab]
        key, view = trail[-1]
        page: JsonObject = {"key": key, "view": view.kind, "state": None, "problem": ""}
        try:
            page["state"] = view.state()
        except AxiomError as error:
            page["problem"] = f"This view is out of date. {error}"
        self.is_moving = view.is_moving
        return {
            "tabs": [
                {"kind": tab.kind, "label": tab.label, "badge": tab.badge(self.ax)} for tab in self._tabs
            ],
            "tab": self._tab,
            "back": trail[-2][1].label if len(trail) > 1 else None,
            "page": page,
            "alive": [key for trail in self._trails.values() for key, _ in trail],
        }

    def html(self, state: JsonObject) -> str:
        page = state["page"]
        return self.shown.html(page["state"]) if page["state"] else html_table(page["problem"], [], [], 0)

    def _enter(self, view: View) -> None:
        trail = self._trails.setdefault(self._tab, [])
        trail.append((next(self._keys), view))
        del trail[1:-_TRAIL]
