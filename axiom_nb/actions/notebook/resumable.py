"""An execution that saves the variables after each cell, and goes on after the cells that have finished."""

from typing import Any, TypedDict

import nbformat
import orjson

from axiom_nb import secrets
from axiom_nb.actions.notebook.checkpoints import CannotResume, Cell, Checkpointer, Checkpoints
from axiom_nb.actions.notebook.execution import Execution
from axiom_nb.actions.notebook.files import is_run
from axiom_nb.actions.notebook.numbering import number_of
from axiom_nb.actions.notebook.protocol import Request
from axiom_nb.actions.output import OUTPUT_VARIABLE
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Outcome

SETUP_TAG = "setup"
# The parts of a cell's metadata that say how it ran.
_TIMINGS = ("papermill", "execution")


class FinishedCell(TypedDict):
    """What is saved with a checkpoint, so that a later kernel's executed copy and outputs are whole."""

    outputs: list[JsonObject]
    timings: JsonObject
    # What the cell wrote to the file of outputs, as `axiom_nb.output` does.
    values: list[Json]
    has_exited: bool
    # A notebook workflow's own record.
    workflow: Json


class ResumableExecution(Execution):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._store = Checkpoints(self._home, request["job"]["run_id"], request["checkpoints"])
        self._checkpointer = Checkpointer(self._kernel, self._store)
        # The cells that the kernel runs, and the records of those among them that have finished.
        self._code_cells: list[Any] = []
        self._finished: list[FinishedCell] = []
        self._saved_bytes = 0

    def run(self) -> Outcome:
        try:
            return self._run()
        except CannotResume as error:
            return {"blocked": str(error)}

    def _run(self) -> Outcome:
        return super().run()

    def _prepare(self) -> None:
        super()._prepare()
        self._code_cells = [cell for cell in self.nb.cells if is_run(cell)]
        self._drop_changed_cells()
        self._finished = [checkpoint.record for checkpoint in self._store.all()]
        done = self._code_cells[: len(self._finished)]
        for cell, record in zip(done, self._finished, strict=True):
            _fill_in(cell, record)
            self._has_exited = record["has_exited"]
        self._numbering.add_finished(done)
        self._first = self.nb.cells.index(done[-1]) + 1 if done else 0
        for cell in self.nb.cells[: self._first]:
            cell.metadata.papermill["status"] = self.COMPLETED

    def _drop_changed_cells(self) -> None:
        self._store.keep_unchanged([_described(cell) for cell in self._code_cells])

    def _remaining(self) -> list[Cell]:
        return [_described(cell) for cell in self._code_cells[len(self._finished) :]]

    def _before_cells(self) -> None:
        self._checkpointer.resume([] if self._has_exited else self._remaining())
        # This also drops whatever the `setup` cells have just written again.
        lines = [orjson.dumps(line) + b"\n" for record in self._finished for line in record["values"]]
        self._saved_bytes = self.scratch.outputs.write_bytes(b"".join(lines))

    def _after_cell(self, cell: Any) -> None:
        if not is_run(cell):
            return
        [masked] = secrets.mask_of(self._home).notebook({"metadata": {}, "cells": [cell]})["cells"]
        record = FinishedCell(
            outputs=masked["outputs"],
            timings={key: cell.metadata[key] for key in _TIMINGS if key in cell.metadata},
            values=self._new_values(),
            has_exited=self._has_exited,
            workflow=self._workflow_record(),
        )
        self._checkpointer.save(_described(cell), record)
        self._finished.append(record)

    def _workflow_record(self) -> Json:
        return None

    def _new_values(self) -> list[Json]:
        with self.scratch.outputs.open("rb") as file:
            file.seek(self._saved_bytes)
            lines, self._saved_bytes = file.read().splitlines(), file.tell()
        try:
            return [orjson.loads(line) for line in lines if line.strip()]
        except orjson.JSONDecodeError:
            where = self._kernel.where(self._place)
            raise InvalidInput(f"A line written to ${OUTPUT_VARIABLE} is not JSON ({where}).") from None


def _described(cell: Any) -> Cell:
    return Cell(number_of(cell), cell.source, SETUP_TAG in cell.metadata.tags)


def _fill_in(cell: Any, record: FinishedCell) -> None:
    """The cell's number may have changed, if Markdown has been added above it since it ran."""
    cell.outputs = nbformat.from_dict(record["outputs"])  # type: ignore[no-untyped-call]
    cell.metadata.update(record["timings"])
    for counted in (cell, *(output for output in cell.outputs if "execution_count" in output)):
        counted["execution_count"] = number_of(cell)
