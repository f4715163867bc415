"""Views behind tabs, and the pages that their links lead to."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from axiom_nb.model.errors import AxiomError, Conflict, require_choice
from axiom_nb.model.operations.problems import ProblemKind
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.operations import ShownProblem
from axiom_nb.widgets.definitions.actions import ActionPage, ActionsPage
from axiom_nb.widgets.definitions.subscription import SubscriptionPage
from axiom_nb.widgets.definitions.workflows import WorkflowPage, WorkflowsPage
from axiom_nb.widgets.events import EventPage, EventsPage
from axiom_nb.widgets.files import FilePage
from axiom_nb.widgets.firings import FiringsPage
from axiom_nb.widgets.history import HistoryPage
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.notices.pages import HeartbeatPage, NoticePage, NoticesPage
from axiom_nb.widgets.runs.comparison import ComparisonPage
from axiom_nb.widgets.runs.run import RunView
from axiom_nb.widgets.runs.run_list import RunsPage
from axiom_nb.widgets.schedules import NotebookSchedules, SchedulesPage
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
    SchedulesPage,
    SubjectsPage,
    WorkflowsPage,
    ActionsPage,
    EventsPage,
    HistoryPage,
    NoticesPage,
]
# What a link can lead to, made as `Page(ax, **args)`.
PAGES: list[type[View]] = [
    RunView,
    ComparisonPage,
    TimelinePage,
    EventPage,
    FiringsPage,
    SubscriptionPage,
    ActionPage,
    FilePage,
    WorkflowPage,
    NotebookSchedules,
    NoticePage,
    HeartbeatPage,
]
# How many pages the Back link can return through.
_TRAIL = 20
_PROBLEMS = 100


class PagePlace(ReadModel):
    key: int
    view: str
    args: JsonObject


class Place(ReadModel):
    """Where the user is. A new dashboard that is given this shows the same pages, under the same keys."""

    tab: str
    trails: dict[str, list[PagePlace]]


class Tab(ReadModel):
    kind: str
    label: str
    badge: int | None


class ShownPage(ReadModel):
    key: int
    view: str
    state: Any = None
    # Why the state could not be read.
    problem: str = ""


class ProblemList(ReadModel):
    problems: list[ShownProblem]
    total: int
    home: str


class DashboardState(ReadModel):
    tabs: list[Tab]
    tab: str
    # What the page before this one is called.
    back: str | None
    page: ShownPage
    place: Place
    # They are shown above the list of runs, and nowhere else.
    problems: ProblemList | None


@dataclass
class _Page:
    # It is random, so that a command for a page of an earlier dashboard cannot reach another page.
    key: int
    view: View
    args: JsonObject


class Dashboard(View):
    """Every tab, or with `only`, that view and the pages that it links to. Only the shown page is queried."""

    kind, label = "dashboard", "Dashboard"
    commands = ("switch", "open", "back", "within", "dismiss")

    def __init__(self, ax: "Axiom", only: View | None = None, place: Json = None) -> None:
        super().__init__(ax, only and only.identity)
        self._tabs: Sequence[type[View]] = () if only else TABS
        first = only or TABS[0](ax)
        self._tab = first.kind
        # For each tab that has been opened, its own view and then the pages that were opened from it.
        self._trails = {self._tab: [_Page(_new_key(), first, {})]}
        if place is not None:
            with suppress(msgspec.ValidationError):
                self._return_to(msgspec.convert(place, Place))

    @staticmethod
    def tab(kind: str) -> type[View]:
        require_choice("The view", kind, tabs := {each.kind: each for each in TABS})
        return tabs[kind]

    @property
    def shown(self) -> View:
        return self._trails[self._tab][-1].view

    def switch(self, tab: str, from_start: bool = False) -> None:
        """Choosing the current tab again goes back to its start."""
        require_choice("The tab", tab, [each.kind for each in self._tabs])
        if tab not in self._trails:
            self._trails[tab] = [self._page(tab, {})]
        elif from_start or tab == self._tab:
            del self._trails[tab][1:]
        self._tab = tab

    def open(self, view: str, args: JsonObject) -> None:
        (trail := self._trails[self._tab]).append(self._page(view, args))
        del trail[1:-_TRAIL]

    def back(self) -> None:
        if len(trail := self._trails[self._tab]) > 1:
            trail.pop()

    def within(self, page: int, command: str, args: JsonObject) -> Json:
        """A command names its page, so that one that was on its way during a move cannot reach another."""
        for each in (each for trail in self._trails.values() for each in trail if each.key == page):
            return each.view.perform(command, args)
        raise Conflict("That page has been closed.")

    def dismiss(self, kind: ProblemKind, name: str, run_id: str | None, due_at: str | None) -> None:
        """The arguments are those that were shown, so that a newer failure is not dismissed unseen."""
        self.services.problems.dismiss(kind, name, run_id, due_at)

    def state(self) -> DashboardState:
        trail = self._trails[self._tab]
        page = ShownPage(trail[-1].key, self.shown.kind)
        try:
            page.state = self.shown.state()
        except AxiomError as error:
            page.problem = worded(f"This view is out of date. {error}", "screen")
        self.is_moving = self.shown.is_moving
        return DashboardState(
            tabs=[Tab(tab.kind, tab.label, tab.badge(self.ax)) for tab in self._tabs],
            tab=self._tab,
            back=trail[-2].view.label if len(trail) > 1 else None,
            page=page,
            place=Place(self._tab, {tab: list(map(_place_of, pages)) for tab, pages in self._trails.items()}),
            problems=self._problems()
            if self._tabs and len(trail) == 1 and self._tab == RunsPage.kind
            else None,
        )

    def html(self, state: DashboardState) -> str:
        page = state.page
        return self.shown.html(page.state) if page.state else html_table(page.problem, [], [], 0)

    def _problems(self) -> ProblemList:
        found = self.services.problems.list()
        return ProblemList(found[:_PROBLEMS], len(found), str(self.services.home.folder))

    def _page(self, view: str, args: JsonObject, key: int | None = None) -> _Page:
        pages: dict[str, Callable[..., View]] = {each.kind: each for each in [*TABS, *PAGES]}
        require_choice("The page", view, pages)
        return _Page(key or _new_key(), pages[view](self.ax, **args), args)

    def _return_to(self, place: Place) -> None:
        """A page that can no longer be opened is left out, and the page before it is shown."""
        known = {self._tab, *(each.kind for each in self._tabs)}
        for tab, places in place.trails.items():
            if tab not in known or not places or places[0].view != tab:
                continue
            trail = self._trails.setdefault(tab, [self._page(tab, {})] if tab != self._tab else [])
            trail[0].key = places[0].key
            for number, each in enumerate(places[: _TRAIL + 1]):
                with suppress(AxiomError, TypeError):
                    if number:
                        trail.append(self._page(each.view, each.args, each.key))
                    elif each.args:
                        trail[0] = self._page(each.view, each.args, each.key)
        self._tab = place.tab if place.tab in self._trails else self._tab


def _place_of(page: _Page) -> PagePlace:
    return PagePlace(page.key, page.view.kind, page.args | page.view.place())


def _new_key() -> int:
    # JavaScript holds whole numbers of up to 53 bits exactly.
    return secrets.randbits(52) + 1
