"""One schedule or source, and its firings."""

from datetime import datetime
from typing import TYPE_CHECKING

from axiom_nb.model.errors import NotFound
from axiom_nb.model.failures import without_traceback
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.schedules import Executor, ScheduleSummary
from axiom_nb.widgets.previews.stored_values import shown_entries
from axiom_nb.widgets.runs.published import published
from axiom_nb.widgets.schedules import Scheduling
from axiom_nb.widgets.text import VALUE_CHARS, html_table, plain, utc

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class SourceSummary(ReadModel):
    name: str
    type: str
    paused: bool
    timing: str
    next_at: datetime | None
    last_outcome: str | None
    # Set while the source is failing.
    error: str | None


class FiringDetails(ReadModel):
    due_at: datetime
    outcome: str
    run_id: str | None
    detail: str | None
    traceback: str | None
    notebook: str | None
    log: str | None
    warnings: list[str]
    started_at: datetime
    ended_at: datetime | None
    # Whether the link that opened the page was about this firing.
    is_chosen: bool
    # These two are set while its notebook runs.
    attempt: int | None
    cell: int | None = None


class FiringsState(ReadModel):
    name: str
    # Both are None once it has been removed.
    schedule: ScheduleSummary | None
    source: SourceSummary | None
    inputs: list[tuple[str, str]]
    cursor: str | None
    executor: Executor
    home: str
    rows: list[FiringDetails]
    offset: int
    size: int
    total: int


class FiringsPage(Scheduling):
    """A schedule and a source never share a name, so the name is enough."""

    kind, label = "firings", "Firings"
    commands = (*Scheduling.commands, "turn", "pause", "poll")
    size = 15

    def __init__(self, ax: "Axiom", name: str, due_at: str | None = None) -> None:
        """With `due_at`, the page starts at that firing and shows its traceback."""
        super().__init__(ax, name)
        self._name, self._chosen = name, due_at
        [found] = self.query("firings_after", name=name, due_at=due_at)
        if not found["is_known"]:
            raise NotFound(f"There is no schedule or source {name!r}.")
        self.turn(found["later"])

    def pause(self, paused: bool) -> None:
        self.services.definitions.set_paused(self._name, "source", paused)

    def poll(self) -> None:
        self.services.schedules.fire(self._name)
        self.turn(0)

    def state(self) -> FiringsState:
        overview = self.services.schedule_overview
        page = self.paged("firings", name=self._name, chosen=self._chosen, chars=VALUE_CHARS)
        [settings] = self.query("firing_settings", name=self._name, chars=VALUE_CHARS)
        schedules = overview.summaries([each for each in overview.find() if each.name == self._name])
        sources = [] if schedules else self.query("source_summary", name=self._name)
        self.is_moving = any(row["attempt"] for row in page["rows"])
        return FiringsState(
            name=self._name,
            schedule=next(iter(schedules), None),
            source=next(map(source_summary, sources), None),
            inputs=shown_entries(self.ax, settings["inputs"]) if settings["inputs"] else [],
            cursor=settings["cursor"],
            executor=overview.executor(),
            home=str(self.services.home.folder),
            rows=[self._details(row) for row in page.pop("rows")],
            **page,
        )

    def html(self, state: FiringsState) -> str:
        rows = ([utc(r.due_at.isoformat()), r.outcome, r.detail, " ".join(r.warnings)] for r in state.rows)
        return html_table(self._name, ["Due", "Outcome", "Why", "Warnings"], rows, state.total)

    def _details(self, row: JsonObject) -> FiringDetails:
        firing = FiringDetails.from_row(row | (published(self.ax, row["attempt"]) if row["attempt"] else {}))
        firing.detail = firing.detail and worded(without_traceback(firing.detail), "screen")
        firing.traceback = firing.traceback and plain(firing.traceback)
        firing.warnings = [worded(warning, "screen") for warning in firing.warnings]
        return firing


def source_summary(row: JsonObject) -> SourceSummary:
    return SourceSummary.from_row(row | {"error": row["error"] and worded(row["error"], "screen")})
