"""`ax.history`: plots and exports of a home's past."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from axiom_nb.client import services_of
from axiom_nb.history.exports.event_log import write_event_log
from axiom_nb.history.plots.outputs import OutputsPlot, outputs
from axiom_nb.history.plots.plot import Plot
from axiom_nb.history.selection import Period, Selection
from axiom_nb.model.errors import InvalidInput, require_choice
from axiom_nb.services.upkeep import as_path

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

OUTPUTS = "Outputs across runs"
_BOXES = "The median, the middle half, the 5th to the 95th percentile, and the longest."
_NO_RUNS = "There are no such runs yet."


class History:
    """Each plot takes a `workflow`, and `since` and `until` for when its runs started."""

    def __init__(self, ax: "Axiom") -> None:
        self._ax = ax

    def runs(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """How many runs started when, by the status that they have now."""
        table = self._table("runs_over_time", workflow, period)
        return _plot("Runs over time", "By the status that they have now.", table, "runs_over_time", _NO_RUNS)

    def durations(
        self,
        workflow: object = None,
        *,
        by: Literal["workflow", "step"] = "workflow",
        **period: Unpack[Period],
    ) -> Plot:
        """How long the runs that have ended took, or with `by="step"` their steps."""
        require_choice("by", by, ["workflow", "step"])
        what = "step" if by == "step" else "run"
        table = self._table(f"{what}_durations", workflow, period)
        return _plot(f"{what.title()} durations", _BOXES, table, "spread", f"No such {what} has ended yet.")

    def time_spent(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """Each step's time: queued, starting a kernel, in each cell, running or waiting."""
        table = self._table("time_spent", workflow, period)
        about = "The steps that took longest in all come first. On the right: mean time, and visits."
        return _plot("Where the time goes", about, table, "time_spent", "No such run has made a step yet.")

    def failures(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """Failed steps, runs and firings, grouped by the step, the type of error and the line that failed."""
        table = self._table("failures", workflow, period)
        about = "Grouped by the step, the type of error and the line that failed."
        return _plot("Failures by cause", about, table, "failures", "Nothing has failed.")

    def inbox_age(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """How long the open tasks have been waiting."""
        table = self._table("inbox_age", workflow, period)
        return _plot("Inbox age", "Open tasks.", table, "inbox_age", "No task is open.")

    def time_to_answer(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """How long people took to complete or reject each step's tasks."""
        table = self._table("time_to_answer", workflow, period)
        return _plot("Time to answer", _BOXES, table, "spread", "No task has been answered yet.")

    def schedules(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """How each schedule's firings ended. The period is of when they were due."""
        table = self._table("schedules", workflow, period)
        about = "In brackets: how many firings."
        return _plot("Schedule reliability", about, table, "schedules", "No schedule has fired yet.")

    def costs(self, workflow: object = None, **period: Unpack[Period]) -> Plot:
        """What models have cost, and the tokens that they used, for the thousand costliest subjects."""
        table = self._table("costs", workflow, period)
        about = f"${table['cost_usd'].sum():,.2f} in all."
        return _plot("Model cost by subject", about, table, "costs", "No action has used a model yet.")

    def outputs(
        self,
        workflow: object = None,
        name: str | None = None,
        *,
        last: int = 10_000,
        **period: Unpack[Period],
    ) -> OutputsPlot:
        """A number in the context, such as "auc" or "scores.auc", over the `last` runs of one workflow.

        The defaults are the workflow with the most runs, and the number that most of its runs have.
        """
        return outputs(OUTPUTS, self._one_workflow(workflow, period), name, _run_count(last))

    def paths(
        self,
        workflow: object = None,
        *,
        revision: int | None = None,
        last: int = 10_000,
        **period: Unpack[Period],
    ) -> Plot:
        """The graph with counts and times on its edges, over the `last` runs of one revision.

        The defaults are the workflow with the most runs, and the newest revision that has any.
        """
        import pandas

        from axiom_nb.history.plots.paths import COLUMNS, paths

        last, chosen = _run_count(last), self._one_workflow(workflow, period)
        revisions = [row[0] for row in chosen.result("revisions_run")] if chosen.workflow else []
        if not revisions:
            return Plot("Paths taken", _NO_RUNS, pandas.DataFrame(columns=COLUMNS), None)
        revision = revisions[-1] if revision is None else revision
        if revision not in revisions:
            raise InvalidInput(
                f"{chosen.workflow!r} has runs of the revisions {revisions}, not {revision!r}."
            )
        content = services_of(self._ax).library.workflow(str(chosen.workflow), revision)
        report = partial(chosen.table, revision=revision, last=last)
        return paths("Paths taken", f"{chosen.workflow}, revision {revision}", content, report)

    def compare(
        self, workflow: object = None, a: object = None, b: object = None, **period: Unpack[Period]
    ) -> Plot:
        """Two sides, each a revision's number, a version, a backtest, or None for all that happened.

        With neither, they are the two newest revisions that have runs. `compare(backtest)` is short for
        its workflow's real runs beside its own.
        """
        from axiom_nb.history.plots.sides import side_by_side

        table, about = side_by_side(self, workflow, a, b, period)
        return _plot("Side by side", about, table, "comparison", about)

    def to_parquet(self, folder: str | os.PathLike[str]) -> Path:
        """Every view, as of one moment, as a Parquet file in a new folder."""
        return services_of(self._ax).upkeep.export(folder)

    def to_event_log(
        self, file: str | os.PathLike[str], workflow: object = None, **period: Unpack[Period]
    ) -> Path:
        """For process mining, as `.csv`, `.xes` or `.parquet`: runs are cases, and steps are activities."""
        write_event_log(path := as_path(file), Selection(self._ax, workflow, period).pages("event_log"))
        return path

    def to_opentelemetry(
        self,
        to: object,
        workflow: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        service: str = "axiom-nb",
        **period: Unpack[Period],
    ) -> int:
        """Sends ended runs as traces to an OTLP/HTTP address or a `SpanExporter`. Returns how many spans."""
        from axiom_nb.history.exports.traces import send_traces

        return send_traces(to, headers, service, Selection(self._ax, workflow, period).pages("spans"))

    def __repr__(self) -> str:
        return f"<History: {', '.join(name for name in vars(History) if not name.startswith('_'))}>"

    def _table(self, query: str, workflow: object, period: Period) -> Any:
        return Selection(self._ax, workflow, period).table(query)

    def _one_workflow(self, workflow: object, period: Period) -> Selection:
        if workflow is None and (busiest := Selection(self._ax, None, period).result("workflows").fetchone()):
            workflow = busiest[0]
        return Selection(self._ax, workflow, period)


def plots_by_title(history: History) -> dict[str, Callable[..., Plot]]:
    """What makes each plot, by its title. None needs an argument."""
    return {
        "Runs over time": history.runs,
        "Run durations": history.durations,
        "Step durations": partial(history.durations, by="step"),
        "Where the time goes": history.time_spent,
        "Failures by cause": history.failures,
        "Inbox age": history.inbox_age,
        "Time to answer": history.time_to_answer,
        "Schedule reliability": history.schedules,
        "Model cost by subject": history.costs,
        OUTPUTS: history.outputs,
        "Paths taken": history.paths,
        "Side by side": history.compare,
    }


def _run_count(last: int) -> int:
    if type(last) is not int or last < 1:
        raise InvalidInput(f"last is a number of runs above zero, not {last!r}.")
    return last


def _plot(title: str, about: str, table: Any, chart: str, if_empty: str) -> Plot:
    def draw(table: Any) -> Any:
        # Altair takes a second to import, so it is not imported for a caller who wants only the table.
        return getattr(import_module("axiom_nb.history.plots.charts"), chart)(table)

    return Plot(title, if_empty, table, None) if table.empty else Plot(title, about, table, draw)
