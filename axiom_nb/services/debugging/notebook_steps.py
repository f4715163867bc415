"""The checkpoints of a run's notebooks: their variables, scratch copies, and the cells to fork at."""

import json
from itertools import count
from pathlib import Path
from typing import Any

from axiom_nb.actions.notebook import checkpoints as saved
from axiom_nb.actions.notebook.files import is_run
from axiom_nb.model import remedies
from axiom_nb.model.contents import notebook_in
from axiom_nb.model.errors import Conflict, NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import SEGMENT_KEY, action_name, cell_of
from axiom_nb.model.remedies import TRUST_HOME
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Step, sends_report
from axiom_nb.model.values import JsonObject
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.queries import Queries
from axiom_nb.services.stored_values import StoredValues

_LAST_CELL = """
    SELECT cells->>'$[#-1][0]' AS cell FROM axiom.attempts WHERE step_n = $step AND outcome != 'interrupted'
    ORDER BY n DESC LIMIT 1
"""


class NotebookSteps:
    def __init__(self, definitions: Definitions, queries: Queries, values: StoredValues, home: Home) -> None:
        self._definitions, self._queries, self._values, self._home = definitions, queries, values, home

    def checkpoints(self, run_id: str, action: str | None, key: int) -> "saved.Checkpoints | None":
        """Those of a step of that action with that idempotency key, or with no action those of the run."""
        if action is None:
            return saved.Checkpoints(self._home, run_id)
        store = saved.Checkpoints(self._home, run_id, str(key))
        notebook = (
            notebook_in(found.content) if (found := self._definitions.newest("action", action)) else None
        )
        return store if (notebook and notebook.checkpoint) or store.last() else None

    def variables(self, run: RunStart, step: Step) -> dict[str, Any]:
        """From before the cell at which the step stopped, or from the end of a notebook that has finished."""
        store, cell = None, cell_of(step.name)
        if (cell and "/" in step.name) or (step.kind == "action" and SEGMENT_KEY in (step.input or ())):
            store = self.checkpoints(run.id, None, 0)
        elif step.kind == "action":
            store = self.checkpoints(run.id, step.spec.action, step.spec.key or step.n)
        if store is None or not (store.last() or store.note() is not None):
            raise Conflict(
                f"The step {step.name!r} has no saved variables. They are kept for a Python notebook that "
                f"is a workflow, or {remedies.KEEP_VARIABLES}"
            )
        if not self._values.is_trusted:
            raise Conflict(f"Loading a notebook's variables runs code from the home. {TRUST_HOME}")
        return store.variables(count_before(store, cell or self._stopped_at(step)))

    def summaries(self, store: "saved.Checkpoints", cell: int) -> list["saved.Summary"]:
        """It loads none of the variables."""
        return store.summaries(count_before(store, cell))

    def scratch_copy(self, store: "saved.Checkpoints", original: Path, executed: Path, cell: int) -> Path:
        """Writes a notebook that loads the variables from before that cell, and goes on from there."""
        notebook = json.loads(executed.read_text("utf-8"))
        ids = [each["id"] for each in notebook["cells"]]
        if f"cell-{cell}" not in ids:
            raise NotFound(f"The notebook has no cell {cell}.")
        loader = store.loading_code(count_before(store, cell))
        introduction = (
            f"This is a scratch copy of `{original.name}` from cell {cell} on. The next cell loads the "
            f"variables that the run {store.run_id} had at that point. Nothing here changes the run: make "
            f"your fix in `{original.name}` itself, and retry with the current file."
        )
        cells = [
            {"id": "introduction", "cell_type": "markdown", "metadata": {}, "source": introduction},
            {"id": "variables", "cell_type": "code", "metadata": {}, "source": loader}
            | {"outputs": [], "execution_count": None},
            *notebook["cells"][ids.index(f"cell-{cell}") :],
        ]
        metadata = {key: value for key, value in notebook["metadata"].items() if key == "kernelspec"}
        name = f"{original.stem} at cell {cell} of run {store.run_id[:8]}"
        return _write_beside(original, name, notebook | {"metadata": metadata, "cells": cells})

    def fork_step(self, run: RunStart, name: str, steps: list[Step]) -> str:
        """For a notebook workflow, the cell that a step's name stands for, as in "cell 4"."""
        action = action_name(run.workflow)
        own = (step for step in steps if step.kind == "action" and step.spec.action == action)
        segments = {step.name: step for step in own if not sends_report(step)}
        if not segments:
            return name
        cell = (segments[name].input[SEGMENT_KEY]["cell"] or 1) if name in segments else cell_of(name)
        if cell is None:
            raise NotFound(
                f"There is no step {name!r}. A notebook's run is forked at a cell, as in 'cell 4'."
            )
        if cell > 1:
            self._require_reached(run, list(segments.values())[-1], cell)
        return f"cell {cell}"

    def _require_reached(self, run: RunStart, segment: Step, cell: int) -> None:
        from axiom_nb.actions.notebook.running import notebook_of_segment

        cells = notebook_of_segment(segment.input[SEGMENT_KEY], self._home)["cells"]
        if cell > len(cells):
            raise NotFound(f"There is no cell {cell}. The notebook has {len(cells)} cells.")
        finished = {checkpoint.cell.number for checkpoint in saved.Checkpoints(self._home, run.id).all()}
        earlier = [n for n, each in enumerate(cells[: cell - 1], 1) if is_run(each)]
        if missing := [number for number in earlier if number not in finished]:
            raise Conflict(
                f"The run has not finished cell {missing[0]}, so it has no variables from before cell "
                f"{cell}. Fork it at 'cell {missing[0]}' or above."
            )

    def _stopped_at(self, step: Step) -> int | None:
        if step.status == "completed":
            call = (step.output or {}).get(SEGMENT_KEY, {}).get("call")
            return int(call["cell"]) if call else None
        rows = self._queries.records(_LAST_CELL, {"step": step.n}) if step.ended_at is not None else []
        return int(rows[0]["cell"]) if rows and rows[0]["cell"] else None


def count_before(store: "saved.Checkpoints", cell: int | None) -> int:
    """How many of the checkpoints are from before that cell."""
    numbers = [checkpoint.cell.number or 0 for checkpoint in store.all()]
    return next(
        (position for position, number in enumerate(numbers) if cell and number >= cell), len(numbers)
    )


def _write_beside(original: Path, name: str, notebook: JsonObject) -> Path:
    """It never replaces a copy that somebody has worked in."""
    text = json.dumps(notebook, indent=1)
    for number in count(1):
        path = original.with_name(f"{name}{f' ({number})' * (number > 1)}.ipynb")
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            if path.read_text("utf-8", errors="replace") != text:
                continue
        except OSError as error:
            raise Conflict(f"The scratch copy {path} cannot be written: {error.strerror}.") from None
        break
    return path
