"""The plots of `ax.history`, one at a time."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from axiom_nb.history.history import plots_by_title
from axiom_nb.history.plots.outputs import OutputsPlot
from axiom_nb.history.plots.plot import Plot, vega_lite
from axiom_nb.history.plots.units import duration_text
from axiom_nb.model.errors import require_choice
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import clipped, html_table, utc
from axiom_nb.widgets.view import STATIC, View

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_PERIODS = {"All time": None, "Last 24 hours": "P1D", "Last 7 days": "P7D", "Last 30 days": "P30D"}
_ROWS = 100
# The headings that are not simply a column's name with spaces for underscores.
_HEADINGS = {
    **{f"p{n}": f"{n}th percentile" for n in (5, 25, 75, 95)},
    "seconds": "Time",
    "seconds_per_visit": "Time per visit",
    "mean_seconds": "Mean time",
    "median_seconds": "Median time",
    "since": "From",
    "until": "To",
    "started_at": "Started",
    "last_at": "Last failed",
    "last_due_at": "Last due",
    "last_run_id": "Last run",
    "run_id": "Run",
    "cost_usd": "Cost",
    "source": "From",
    "target": "To",
    "taken": "Times taken",
}
_DURATIONS = {
    *("p5", "p25", "median", "p75", "p95", "longest", "oldest", "median_delay"),
    *("seconds", "seconds_per_visit", "mean_seconds", "median_seconds"),
}
# For each column that names something: the page of that thing, and the page's argument.
_LINKS = {
    "run_id": ("run", "run_id"),
    "last_run_id": ("run", "run_id"),
    "workflow": ("workflow", "workflow"),
    "schedule": ("firings", "name"),
    "subject": ("subject", "ref"),
}


class Cell(ReadModel):
    text: str
    # A time's text is in ISO 8601, for the browser to show in its own zone.
    kind: Literal["text", "number", "time"] = "text"
    page: str | None = None
    args: dict[str, str] | None = None


class Figure(ReadModel):
    title: str
    subtitle: str
    # Vega-Lite. None if there is nothing to draw.
    spec: JsonObject | None
    made_at: datetime
    columns: list[str]
    rows: list[list[Cell]]
    total: int
    # For a plot of outputs: the number that it shows, all that it could show, and each row's run.
    output: str
    outputs: list[str]
    run_ids: list[str]


class HistoryChoices(ReadModel):
    chosen: dict[str, str]
    plots: list[str]
    periods: list[str]
    workflows: list[str]


class HistoryState(ReadModel):
    figure: Figure
    # Whether runs, tasks or firings have begun or ended since the figure was made.
    is_outdated: bool
    # None for a plot that was made in a cell.
    choices: HistoryChoices | None


class PlotPage(View):
    """A plot that was made elsewhere, with links from its figures."""

    kind, label = "history", "Plot"
    commands: ClassVar[Sequence[str]] = ("script",)

    def __init__(self, ax: "Axiom", plot: Plot | None = None) -> None:
        super().__init__(ax, id(plot) if plot else None)
        self._figure = _figure(plot, self.services.queries.now()) if plot else None

    def script(self) -> str:
        """Vega is twice the size of all the other views, so only a page that draws a plot gets it."""
        return (STATIC / "charts.js").read_text("utf-8")

    def state(self) -> HistoryState:
        assert self._figure is not None
        return HistoryState(self._figure, is_outdated=False, choices=None)

    def html(self, state: HistoryState) -> str:
        figure = state.figure
        rows = ([utc(c.text) if c.kind == "time" else c.text for c in row] for row in figure.rows)
        return html_table(figure.title, figure.columns, rows, figure.total)


class HistoryPage(PlotPage):
    """A plot may read all of history, so it is made when it is asked for, and not after every change."""

    label = "History"
    commands = ("choose", "script")

    def __init__(self, ax: "Axiom", **chosen: str) -> None:
        super().__init__(ax)
        self._plots = plots_by_title(ax.history)
        defaults = {"plot": next(iter(self._plots)), "period": next(iter(_PERIODS))}
        self._chosen = defaults | {"workflow": "", "output": ""} | chosen
        self._activity: list[JsonObject] = []

    def place(self) -> JsonObject:
        return self._chosen

    def choose(self, **changes: str) -> None:
        """With no change, it makes the same plot afresh."""
        # Other runs may lack the number that was chosen.
        chosen = self._chosen | ({"output": ""} if changes else {}) | changes
        require_choice("The plot", chosen["plot"], self._plots)
        require_choice("The period", chosen["period"], _PERIODS)
        activity, now = self.query("activity"), self.services.queries.now()
        name = {"name": chosen["output"]} if chosen["output"] else {}
        plot = self._plots[chosen["plot"]](
            chosen["workflow"] or None, since=_PERIODS[chosen["period"]], **name
        )
        self._figure, self._chosen, self._activity = _figure(plot, now), chosen, activity

    def state(self) -> HistoryState:
        if self._figure is None:
            self.choose()
        assert self._figure is not None
        workflows = [row["name"] for row in self.query("workflows_ever_defined")]
        choices = HistoryChoices(self._chosen, list(self._plots), list(_PERIODS), workflows)
        return HistoryState(self._figure, self.query("activity") != self._activity, choices)


def plot_widget(ax: "Axiom", plot: Plot) -> object:
    from axiom_nb.widgets.live import LiveWidget

    return LiveWidget(PlotPage(ax, plot))


def _figure(plot: Plot, now: int) -> Figure:
    table = plot.df()
    outputs = plot if isinstance(plot, OutputsPlot) else None
    shown = (
        (table.iloc[::-1] if outputs else table).head(_ROWS).dropna(axis="columns", how="all").astype(object)
    )
    records = shown.where(shown.notna(), None).to_dict("records")
    headings = _HEADINGS | ({"value": outputs.name} if outputs else {})
    spec = vega_lite(plot) if plot.has_drawing else None
    return Figure(
        title=plot.title,
        subtitle=plot.subtitle,
        spec=spec and {key: value for key, value in spec.items() if key != "title"},
        made_at=to_datetime(now),
        columns=[headings.get(name) or name.replace("_", " ").capitalize() for name in shown.columns],
        rows=[[_cell(column, value) for column, value in record.items()] for record in records],
        total=len(table),
        output=outputs.name if outputs else "",
        outputs=outputs.names if outputs else [],
        run_ids=[record["run_id"] for record in records] if outputs else [],
    )


def _cell(column: str, value: Any) -> Cell:
    if value is None:
        return Cell("")
    if isinstance(value, datetime):
        return Cell(value.isoformat(), "time")
    if column in _LINKS:
        page, argument = _LINKS[column]
        return Cell(value[:8] if page == "run" else clipped(value), page=page, args={argument: value})
    if isinstance(value, str):
        return Cell(clipped(worded(value, "screen")))
    if column in _DURATIONS:
        return Cell(duration_text(value), "number")
    whole = math.isfinite(value) and value == int(value)
    formats = {"share": "{:.0%}", "cost_usd": "${:,.4f}"}
    return Cell(formats.get(column, "{:,.0f}" if whole else "{:,.6g}").format(value), "number")
