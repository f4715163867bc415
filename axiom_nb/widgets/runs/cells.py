"""The list of a notebook's cells in the run view, read from its executed copy."""

import re
from dataclasses import dataclass
from pathlib import Path

from axiom_nb.actions.notebook.checkpoints import CannotResume, Checkpoints
from axiom_nb.actions.notebook.files import is_run
from axiom_nb.actions.notebook.numbering import number_of
from axiom_nb.model.errors import AxiomError, Conflict
from axiom_nb.model.notebook_workflows import cell_of
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services import Services
from axiom_nb.widgets.previews.notebooks import parts_of, read_cells
from axiom_nb.widgets.runs.models import CellRow, ListedStep, NotebookCells, OpenedCell, Variable
from axiom_nb.widgets.text import clipped

_ROWS, _STEPS_OF_A_CELL, _VARIABLES = 200, 5, 200
_IMPORT = re.compile(r"(import|from) ")
# The types of the variables that are listed last.
_NOT_DATA = ("module", "function", "type", "NotebookContext")
_DONE = ("completed", "skipped")


@dataclass
class ShownNotebook:
    # The author's file.
    source: Path
    # The executed copy. Until there is one, it is the stored notebook.
    path: Path
    attempt: int | None
    checkpoints: Checkpoints | None
    # The status of the run, or of the step.
    status: str


class CellList:
    """Remembers which cell is open, and whether its variables are shown."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._read: tuple[object, list[JsonObject]] = None, []
        self.reset()

    def reset(self) -> None:
        """Until the user chooses, the cell at which the notebook has failed or is running is open."""
        self._has_chosen, self.shows_variables = False, False
        self._chosen: int | None = None
        self._shown: ShownNotebook | None = None

    def open(self, number: int | None) -> None:
        self._has_chosen, self._chosen, self.shows_variables = True, number, False

    def scratch_copy(self, number: int) -> Path:
        if not (shown := self._shown) or not shown.checkpoints:
            raise Conflict("This notebook has no saved variables.")
        return self._services.notebook_steps.scratch_copy(shown.checkpoints, shown.source, shown.path, number)

    def state(self, shown: ShownNotebook, steps: list[ListedStep]) -> NotebookCells:
        self._shown, cells = shown, self._cells(shown.path)
        rows = [_row(cell, steps) for cell in cells]
        finished = next((index for index, row in enumerate(rows) if row.status not in _DONE), len(rows))
        current = rows[finished] if finished < len(rows) else None
        if current:
            current.status = _status_of_current(current.status, shown.status)
        is_notable = current and shown.checkpoints and current.status in ("failed", "blocked", "running")
        number = self._chosen if self._has_chosen else current.number if current and is_notable else None
        index = next((index for index, row in enumerate(rows) if row.number == number), None)
        first = max(min(finished - _ROWS // 2, len(rows) - _ROWS), 0)
        is_copy = shown.path.parent == self._services.home.notebooks
        return NotebookCells(
            file=shown.source.name,
            path=str(shown.path.relative_to(self._services.home.folder)) if is_copy else None,
            attempt=shown.attempt,
            has_checkpoints=shown.checkpoints is not None,
            total=len(rows),
            finished=sum(row.status == "completed" for row in rows),
            cells=rows[first : first + _ROWS],
            opened=None
            if index is None
            else self._opened(cells[index], shown, is_copy and index <= finished),
        )

    def _opened(self, cell: JsonObject, shown: ShownNotebook, is_reached: bool) -> OpenedCell:
        number, store = number_of(cell) or 0, shown.checkpoints if is_reached else None
        # Nothing is saved of a kernel that is not Python.
        if store and not (store.last() or store.is_expired or store.note() is not None):
            store = None
        variables = self._variables(store, number) if store and self.shows_variables else None
        return OpenedCell(number, parts_of(cell), store is not None, variables)

    def _variables(self, store: Checkpoints, number: int) -> list[Variable]:
        try:
            summaries = self._services.notebook_steps.summaries(store, number)
        except (CannotResume, AxiomError) as error:
            return [Variable("", "", worded(str(error), "screen"))]
        variables = [Variable(*summary) for summary in summaries]
        return sorted(variables, key=lambda variable: variable.type in _NOT_DATA)[:_VARIABLES]

    def _cells(self, path: Path) -> list[JsonObject]:
        """A copy may be large, so it is read again only when it has been written."""
        try:
            version = path, (status := path.stat()).st_mtime_ns, status.st_ino
        except OSError:
            return []
        if self._read[0] != version:
            cells = (cell for cell in read_cells(path) or () if "tags" in cell["metadata"] and "id" in cell)
            self._read = version, [cell for cell in cells if number_of(cell) and is_run(cell)]
        return self._read[1]


def _row(cell: JsonObject, steps: list[ListedStep]) -> CellRow:
    number, record = number_of(cell) or 0, cell["metadata"].get("papermill", {})
    status = record.get("status", "pending")
    return CellRow(
        number=number,
        line=clipped(_telling_line(cell["source"])),
        # After `sys.exit(0)` papermill marks the remaining cells as completed.
        status="skipped" if status == "completed" and cell["execution_count"] is None else status,
        seconds=record.get("duration"),
        is_setup="setup" in cell["metadata"]["tags"],
        steps=[step for step in steps if cell_of(step.name) == number][-_STEPS_OF_A_CELL:],
    )


def _status_of_current(saved: str, status: str) -> str:
    """The copy is not saved when a run is cancelled while it waits, or when its process is killed."""
    if status == "blocked":
        return status
    if saved in ("running", "waiting") and status not in ("running", "waiting"):
        return "interrupted"
    return "cancelled" if status == "cancelled" and saved != "pending" else saved


def _telling_line(source: str) -> str:
    lines = [line.strip() for line in source.splitlines() if line.strip()]
    return next((line for line in lines if not _IMPORT.match(line)), lines[0])
