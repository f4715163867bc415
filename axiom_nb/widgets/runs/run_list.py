"""A list of runs."""

from datetime import datetime
from typing import Annotated

import msgspec

from axiom_nb.client import Axiom
from axiom_nb.model.failures import without_traceback
from axiom_nb.model.remedies import worded
from axiom_nb.model.runs import ACTIVE, ENDED
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.text import clipped, html_table, utc
from axiom_nb.widgets.view import PagedView, captions


class RunRow(ReadModel):
    id: str
    title: str
    workflow: str
    subject: str
    status: str
    labels: list[str]
    reason: str | None
    warnings: int
    started_at: datetime
    ended_at: datetime | None


class Filters(ReadModel):
    status: list[str] | None = None
    workflow: str | None = None
    labels: list[str] | None = None
    subject: str | None = None
    search: str = ""


class Choices(ReadModel):
    workflows: list[str]
    labels: list[str]


class RunListState(ReadModel):
    offset: int
    size: int
    total: int
    rows: list[RunRow]
    filters: Filters
    counts: Annotated[dict[str, int], doc("By status, how many runs pass the other filters.")]
    choices: Choices
    hint: Annotated[str | None, doc("Set if the workflow in the filters has never existed.")]


class RunsPage(PagedView):
    kind, label = "runs", "Runs"
    commands = ("turn", "filter")
    size = 15

    def __init__(self, ax: Axiom, **filters: Json) -> None:
        super().__init__(ax, filters)
        self._filters = Filters()
        self.filter(**filters)

    def filter(self, **changes: Json) -> None:
        """Takes the filters of `ax.runs`, and `search`: a part of a run's title or subject, or its id."""
        wanted = msgspec.structs.asdict(self._filters) | changes
        search = wanted.pop("search").strip()
        self._filters = Filters(**msgspec.structs.asdict(self.services.runs.filters(**wanted)), search=search)
        self.turn(0)

    def state(self) -> RunListState:
        filters = self._filters
        given = msgspec.structs.asdict(filters)
        others = {name: value for name, value in given.items() if name != "status"}
        counts: dict[str, int] = dict.fromkeys([*ACTIVE, *ENDED], 0)
        counts |= {row["status"]: row["runs"] for row in self.query("runs_by_status", **others)}
        page = self.page(sum(counts[status] for status in set(filters.status or counts)))
        rows = self.query("run_page", **given, size=self.size, skip=page["offset"])
        warned = self._warning_counts([row["n"] for row in rows]) if rows else {}
        return RunListState(
            **page,
            rows=[_row(row, warned.get(row["n"], 0)) for row in rows],
            filters=filters,
            counts=counts,
            choices=Choices.from_row(self.query("run_filter_choices")[0]),
            hint=self.services.definitions.misspelling(filters.workflow)
            if filters.workflow and not rows
            else None,
        )

    def html(self, state: RunListState) -> str:
        rows = ([run.status, run.title, utc(run.started_at.isoformat()), run.id] for run in state.rows)
        caption = " · ".join([f"Runs: {state.total:,}", *captions(**msgspec.structs.asdict(state.filters))])
        return html_table(
            caption, ["Status", "Run", "Started", "Id"], rows, state.total, filter(None, [state.hint])
        )

    def _warning_counts(self, numbers: list[int]) -> dict[int, int]:
        rows = self.query("warning_counts", numbers=numbers, first=numbers[-1], last=numbers[0])
        return {row["run"]: row["count"] for row in rows}


def _row(row: JsonObject, warnings: int) -> RunRow:
    # The first two lines of a failure are the user's line and its error.
    lines = worded(without_traceback(row["reason"] or ""), "screen").splitlines()[:2]
    return RunRow.from_row(row | {"warnings": warnings, "reason": clipped(" · ".join(lines)) or None})
