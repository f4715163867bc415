"""Which runs a plot or an export is about."""

from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict

from axiom_nb.client import services_of
from axiom_nb.model import remedies
from axiom_nb.model.errors import require_options, unknown
from axiom_nb.model.times import Moment, duration_us, instant_us
from axiom_nb.model.values import Json
from axiom_nb.services.results import Result

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_FOREVER = 2**62
_PAGE_RUNS = 10_000


class Period(TypedDict, total=False):
    """When the runs started. Each is a time, or a duration such as 'P7D' for that long ago."""

    since: Moment | timedelta | None
    until: Moment | timedelta | None


class Selection:
    def __init__(self, ax: "Axiom", workflow: object, period: Period) -> None:
        require_options("a plot or an export", period, Period)
        self.ax, self.workflow = ax, None if workflow is None else workflow_id(ax, workflow)
        now = services_of(ax).queries.now()
        self.params: dict[str, Json] = {
            "workflow": self.workflow,
            "since": _instant(period.get("since"), now, -_FOREVER),
            "until": _instant(period.get("until"), now, _FOREVER),
            "now": now,
            "revision": None,
            "version": None,
        }

    def result(self, query: str, **more: Json) -> Result:
        return services_of(self.ax).queries.figures(query, self.params | more)

    def table(self, query: str, **more: Json) -> Any:
        return self.result(query, **more).df()

    def pages(self, query: str) -> Iterator[Result]:
        """The query for some runs at a time, so that no result is large. With no runs, one empty page."""
        for first, last in self.result("pages_of_runs", size=_PAGE_RUNS).fetchall() or [(0, 0)]:
            yield self.result(query, first=first, last=last)


def workflow_id(ax: "Axiom", workflow: object) -> str:
    """A workflow that has been removed still has a history."""
    name = services_of(ax).definitions.workflow_id(workflow)
    known = [row[0] for row in ax.sql("SELECT DISTINCT name FROM revisions WHERE kind = 'workflow'")]
    if name not in known:
        raise unknown("workflow", name, known, str(remedies.LIST_DEFINITIONS))
    return name


def _instant(given: Moment | timedelta | None, now: int, default: int) -> int:
    if given is None:
        return default
    if isinstance(given, timedelta) or (isinstance(given, str) and given[:1] in "Pp"):
        return now - duration_us(given)
    return instant_us(given)
