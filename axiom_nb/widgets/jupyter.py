"""Each view as a widget of its own."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.live import LiveWidget
from axiom_nb.widgets.runs.run import RunView
from axiom_nb.widgets.runs.run_list import RunsPage
from axiom_nb.widgets.timeline import TimelinePage

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class DashboardView(LiveWidget):
    """Every view behind tabs, or the one tab that is named."""

    def __init__(self, ax: "Axiom", view: str | None = None) -> None:
        super().__init__(Dashboard(ax) if view is None else Dashboard.tab(view)(ax))


class RunGraph(LiveWidget):
    """One run: its graph, the path that it took, and each step's input, output and attempts."""

    def __init__(self, ax: "Axiom", run_id: str) -> None:
        super().__init__(RunView(ax, run_id))


class RunList(LiveWidget):
    """The runs that match, newest first. The filters are those of `ax.runs`."""

    def __init__(self, ax: "Axiom", **filters: Any) -> None:
        super().__init__(RunsPage(ax, **filters))


class InboxView(LiveWidget):
    """The open tasks with their forms, oldest first. Answers are given as `user`, if there is one."""

    def __init__(self, ax: "Axiom", *, user: str | None = None, groups: Iterable[str] | None = None) -> None:
        super().__init__(InboxPage(ax, user, groups))


class SubjectTimeline(LiveWidget):
    """A subject's runs, events, answers and comments, newest first."""

    def __init__(self, ax: "Axiom", ref: str) -> None:
        super().__init__(TimelinePage(ax, ref))
