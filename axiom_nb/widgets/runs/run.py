"""One run: its heading, its drawing or its cells, its details and the step that is selected."""

import json
from pathlib import Path
from typing import get_args

from axiom_nb.actions.notebook.files import differs_from_file, read_once
from axiom_nb.actions.notebook.running import shared_copy
from axiom_nb.client import Axiom
from axiom_nb.model.contents import Content, GraphContent, NotebookContent, notebook_in
from axiom_nb.model.errors import require_choice, unknown
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import to_datetime
from axiom_nb.values.storage import stored_path
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.events import StoredEvent, shown_event
from axiom_nb.widgets.files import ShowsFiles
from axiom_nb.widgets.previews.stored_values import shown_file, shown_value
from axiom_nb.widgets.runs import activity, models
from axiom_nb.widgets.runs.cells import CellList, ShownNotebook
from axiom_nb.widgets.runs.function_drawing import STEPS, FunctionDrawing
from axiom_nb.widgets.runs.graph_drawing import GraphDrawing
from axiom_nb.widgets.runs.models import PartName, RunHeading, RunState
from axiom_nb.widgets.runs.visits import WARNINGS, read_visit, related_run
from axiom_nb.widgets.text import VALUE_CHARS, html_table, utc

_REPORTS, _CHILDREN, _TABLE_ROWS = 10, 20, 50


class RunView(ShowsFiles, ShowsStale):
    kind, label = "run", "Run"
    commands = (
        *("select", "show", "cancel", "retry", "upgrade", "fork", "read", "store_notebook"),
        *("open_cell", "show_variables", "scratch_copy"),
    )

    def __init__(self, ax: Axiom, run_id: str) -> None:
        super().__init__(ax, ax.run(run_id).id)
        self._run = self.services.runs.find(run_id).start
        # Until the user chooses, the step that failed the run is selected.
        self._has_chosen = False
        self._selected: tuple[str, int | None] | None = None
        self._part: PartName = "steps"
        self._cells = CellList(self.services)
        self._revision: tuple[int, Content, GraphDrawing | FunctionDrawing | None] | None = None

    def select(self, node: str | None, visit: int | None = None) -> None:
        """With no visit named, the newest one is shown, whichever that comes to be."""
        if node is not None and visit is not None:
            rows = self.query("visit", run=self._run.id, name=node, number=visit, chars=0)
            # A retry opens the step again, and the panel should move on with it.
            if (
                rows
                and rows[0]["visits"] == visit
                and rows[0]["status"] in ("failed", "timed-out", "cancelled")
            ):
                visit = None
        self._has_chosen, self._selected = True, None if node is None else (node, visit)
        if self._revision and not notebook_in(self._revision[1]):
            self._cells.reset()

    def show(self, part: PartName) -> None:
        """Chooses what stands under the drawing."""
        require_choice("A run's part", part, get_args(PartName))
        self._part = part

    def open_cell(self, number: int | None) -> None:
        self._cells.open(number)

    def show_variables(self, shown: bool) -> None:
        self._cells.shows_variables = shown

    def scratch_copy(self, number: int) -> str:
        """Returns the path of a new notebook that begins at that cell."""
        return str(self._cells.scratch_copy(number))

    def cancel(self) -> None:
        self.services.runs.cancel(self._run.id)

    def retry(self, upgrade: bool = False) -> None:
        self.services.runs.retry(self._run, upgrade)
        self._selected = self._selected and (self._selected[0], None)
        self._cells.reset()

    def upgrade(self) -> None:
        self.services.runs.upgrade(self._run.id)

    def fork(self, step: str, upgrade: bool = False, only: bool = False) -> str:
        """Returns the new run's id."""
        return self.services.runs.fork(self._run, step, upgrade, only=only).id

    def state(self) -> RunState:
        if not (found := self.query("run", run=self._run.id)):
            raise unknown("run", self._run.id, (), "It has been deleted.")
        run, reason = RunHeading.from_row(found[0]), found[0]["reason"]
        content, drawing = self._revision_of(run)
        has = {row["what"] for row in self.query("what_run_has", n=self._run.n)}
        under_way = activity.under_way(self.ax, run.id) if "open attempts" in has else []
        self.is_moving = run.status == "running" or bool(under_way)
        causes = activity.waiting_for(self.ax, run.id) if self.is_moving else {}
        if reason:
            run.reasons = [worded(reason, "screen")]
        elif not run.ended_at:
            run.reasons, run.asks = activity.why_waiting(self.ax, run.id, causes)
        if "quarantines" in has:
            run.quarantines = activity.quarantines_of_run(self.ax, run.id, run.workflow, run.status)
        run.parent = related_run(self.ax, found[0]["parent_id"])
        if run.forked_from and not notebook_in(content):
            run.reuse = models.Reuse.from_row(self.query("reuse_of_fork", run=run.id)[0])
        notebook = self._notebook(run, content) if isinstance(content, NotebookContent) else None
        run.stale += self._stale_actions(run)
        warnings = self._warnings() if "warnings" in has else []
        drawn = drawing.draw(self.query) if drawing else models.Drawn(models.Drawing([], [], None, None), [])
        if warnings:
            self._mark_warned(drawn.drawing.nodes)
        return RunState(
            run=run,
            warnings=warnings,
            under_way=under_way,
            queued=activity.queued_names(self.ax, causes),
            reports=self._reports() if "reports" in has else [],
            children=self._children() if "children" in has else None,
            selected=self._selection(run, causes, notebook),
            part=self._shown_part(run, found[0]["event"]),
            drawing=drawn.drawing,
            branches=drawn.branches,
            notebook=notebook,
        )

    def html(self, state: RunState) -> str:
        run, notes = state.run, [f"Warning: {warning.message}" for warning in state.warnings]
        caption = " · ".join([run.title, run.status, *run.reasons])
        if cells := state.notebook:
            lines = ([c.number, c.line, c.status, c.seconds and f"{c.seconds:.2f}"] for c in cells.cells)
            return html_table(caption, ["Cell", "Code", "Status", "Seconds"], lines, cells.total, notes)
        steps = self.query("latest_steps", run=run.id, size=_TABLE_ROWS, markers=True)
        rows = ([step["title"], step["kind"], step["status"], utc(step["started_at"])] for step in steps)
        total = steps[0]["total"] if steps else 0
        return html_table(caption, ["Step", "Kind", "Status", "Started"], rows, total, notes)

    def _revision_of(self, run: RunHeading) -> tuple[Content, GraphDrawing | FunctionDrawing | None]:
        # An upgrade changes a run's revision.
        if self._revision is None or self._revision[0] != run.revision:
            content = self.services.library.workflow(run.workflow, run.revision)
            drawing = (
                GraphDrawing(run.id, content.stored)
                if isinstance(content, GraphContent)
                else FunctionDrawing(run.id)
            )
            self._revision = run.revision, content, None if notebook_in(content) else drawing
        return self._revision[1:]

    def _notebook(self, run: RunHeading, content: NotebookContent) -> models.NotebookCells | None:
        """It also notes in the heading whether the notebook's file has changed."""
        home, source = self.services.home, Path(content.notebook.path)
        segments = self.query("last_segment", run=run.id, action=content.action)
        if not segments or not (stored := stored_path(json.loads(segments[0]["notebook"]), home)):
            return None
        if stored.exists() and differs_from_file(content.notebook.changed(notebook=read_once(str(stored)))):
            run.stale = [models.StaleFile(run.workflow, source.name)]
        path = copy if (copy := shared_copy(home, run.id, "")).exists() else stored
        checkpoints = self.services.notebook_steps.checkpoints(run.id, None, 0)
        steps = [models.ListedStep.from_row(row) for row in self.query("cell_steps", run=run.id, size=STEPS)]
        return self._cells.state(
            ShownNotebook(source, path, segments[0]["attempt"], checkpoints, run.status), steps
        )

    def _stale_actions(self, run: RunHeading) -> list[models.StaleFile]:
        """The actions whose notebooks a retry or a fork would take from their files, if it upgraded."""
        if not run.ended_at and run.status != "blocked":
            return []
        names = [row["name"] for row in self.query("actions_of_run", run=run.id)]
        return [models.StaleFile(*each) for each in sorted(self.stale_files("action", names).items())]

    def _warnings(self) -> list[models.RunWarning]:
        rows = self.query("run_warnings", run=self._run.id, size=WARNINGS)
        return [
            models.RunWarning.from_row(row | {"message": worded(row["message"], "screen")}) for row in rows
        ]

    def _reports(self) -> list[models.Report]:
        rows = self.query("reports_of_run", run=self._run.id, size=_REPORTS)
        files = ((row, shown_file(self.ax, row["file"])) for row in rows)
        return [models.Report(row["step_n"], row["title"], file) for row, file in files if file]

    def _children(self) -> models.Children | None:
        rows = self.query("child_runs", n=self._run.n, size=_CHILDREN)
        return (
            models.Children(list(map(models.RelatedRun.from_row, rows)), rows[0]["total"]) if rows else None
        )

    def _mark_warned(self, nodes: list[models.Node]) -> None:
        names = [node.id for node in nodes]
        warned = {row["step"] for row in self.query("warned_steps", run=self._run.id, names=names)}
        for node in nodes:
            node.warned = node.id in warned

    def _selection(
        self, run: RunHeading, causes: dict[int | None, str], notebook: models.NotebookCells | None
    ) -> models.Selection | None:
        # A notebook's failed cell shows the error itself.
        if not self._has_chosen and run.status == "failed" and not notebook:
            self._selected = next(
                ((row["name"], None) for row in self.query("failed_step", run=run.id)), None
            )
        # A notebook that cannot resume may have been trying to after an error, which only its step shows.
        elif not self._has_chosen and notebook:
            rows = self.query("blocked_after_error", run=run.id) if run.status == "blocked" else []
            self._selected = next(((row["name"], None) for row in rows), None)
        if not self._selected:
            return None
        visit = read_visit(self.ax, run.id, *self._selected, causes, None if notebook else self._cells)
        return models.Selection(self._selected[0], visit)

    def _shown_part(self, run: RunHeading, event: int | None) -> models.Part:
        if self._part == "steps":
            steps = self.query("latest_steps", run=run.id, size=STEPS, markers=False)
            # Open steps reach to the present, which the page knows unless the home has a clock of its own.
            has_own_clock = self.services.connection.clock is not None and not run.ended_at
            now = to_datetime(self.services.queries.now()) if has_own_clock else None
            return models.StepsPart([models.TimedStep.from_row(step) for step in steps], now)
        if self._part == "event":
            shown = None if event is None else shown_event(self.ax, event)
            return models.EventPart(StoredEvent.from_row(shown) if shown else None)
        rows = self.query(f"run_{self._part}", run=run.id, chars=VALUE_CHARS)
        value = shown_value(self.ax, rows[0]["value"]) if rows else None
        return models.InputsPart(value) if self._part == "inputs" else models.ContextPart(value)
