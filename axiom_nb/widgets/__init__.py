"""Live views of a home. Python holds plain state, and the front end in extensions/widgets draws it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.live import LiveWidget, static
from axiom_nb.widgets.run import RunView
from axiom_nb.widgets.runs import RunsPage
from axiom_nb.widgets.timeline import TimelinePage

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

__all__ = ["InboxView", "RunGraph", "RunList", "SubjectTimeline"]


class RunGraph(LiveWidget):
    """One run: its graph, the path that it took, and each step's input, output and attempts."""

    _esm, _css = static("run")

    def __init__(self, ax: "Axiom", run_id: str) -> None:
        super().__init__(RunView(ax, run_id))


class RunList(LiveWidget):
    """The runs that match, newest first. The filters are those of `ax.runs`."""

    _esm, _css = static("runs")

    def __init__(
        self,
        ax: "Axiom",
        *,
        status: Any = None,
        workflow: Any = None,
        subject: Any = None,
        labels: Any = None,
    ) -> None:
        super().__init__(RunsPage(ax, status=status, workflow=workflow, subject=subject, labels=labels))


class InboxView(LiveWidget):
    """The open tasks with their forms, oldest first. Answers are given as `user`, if there is one."""

    _esm, _css = static("inbox")

    def __init__(self, ax: "Axiom", *, user: str | None = None, groups: Iterable[str] | None = None) -> None:
        super().__init__(InboxPage(ax, user, groups))


class SubjectTimeline(LiveWidget):
    """A subject's runs, events, answers and comments, newest first."""

    _esm, _css = static("timeline")

    def __init__(self, ax: "Axiom", ref: str) -> None:
        super().__init__(TimelinePage(ax, ref))
