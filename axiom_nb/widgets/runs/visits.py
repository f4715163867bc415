"""One visit to a step, as the run view's panel shows it."""

import json
from pathlib import Path

from axiom_nb.client import Axiom, services_of
from axiom_nb.model.contents import notebook_in
from axiom_nb.model.notebook_workflows import SEGMENT_KEY
from axiom_nb.model.remedies import worded
from axiom_nb.model.steps import MARKER_KIND
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import as_datetime
from axiom_nb.widgets.previews.notebooks import running_cell
from axiom_nb.widgets.previews.stored_values import Value, shown_value
from axiom_nb.widgets.runs.cells import CellList, ShownNotebook
from axiom_nb.widgets.runs.models import Attempt, ListedStep, MapProgress, NotebookCells, RelatedRun, Visit
from axiom_nb.widgets.runs.published import with_published
from axiom_nb.widgets.text import VALUE_CHARS, clipped, plain
from axiom_nb.widgets.view import rows_of

WARNINGS, _ITEMS = 20, 30


def read_visit(
    ax: Axiom,
    run_id: str,
    node: str,
    number: int | None,
    causes: dict[int | None, str],
    cells: CellList | None,
) -> Visit | None:
    """With no number it is the newest visit. `cells` lists those of the step's notebook, if it has one."""
    if not (rows := rows_of(ax, "visit", run=run_id, name=node, number=number, chars=VALUE_CHARS)):
        return None
    [row] = rows
    warnings = rows_of(ax, "step_warnings", step=row["n"], size=WARNINGS)
    visit = Visit.from_row(
        row
        | {
            "input": _without_segment(ax, row["input"]),
            "output": _without_segment(ax, row["output"]),
            "error": row["error"] and worded(clipped(row["error"], VALUE_CHARS), "screen"),
            "warnings": [worded(warning["message"], "screen") for warning in warnings],
            "waiting_for": causes.get(row["n"]),
            "attempts": [],
        }
    )
    visit.attempts = [_attempt(ax, each) for each in rows_of(ax, "attempts", step=visit.n)]
    visit.notebook = _notebook(ax, run_id, visit, row["key"], cells) if cells else None
    visit.child = related_run(ax, row["child_run_id"])
    if visit.kind == MARKER_KIND:
        _describe_map(ax, run_id, node, visit)
    return visit


def related_run(ax: Axiom, id: str | None) -> RelatedRun | None:
    """None also if the run has been deleted."""
    return next(map(RelatedRun.from_row, rows_of(ax, "related_run", id=id)), None) if id else None


def _describe_map(ax: Axiom, run_id: str, name: str, visit: Visit) -> None:
    """A marker that stands for a map is shown as its items together."""
    for row in rows_of(ax, "shown_map", run=run_id, step=visit.n):
        visit.kind, visit.status, visit.output = row["kind"], row["status"], None
        visit.ended_at, visit.progress = (
            row["ended_at"] and as_datetime(row["ended_at"]),
            MapProgress.from_row(row),
        )
        items = rows_of(ax, "items_of_map", run=run_id, name=name, size=_ITEMS)
        visit.items = list(map(ListedStep.from_row, items))


def _without_segment(ax: Axiom, stored: str | None) -> Value | None:
    """What the steps of a notebook workflow pass to each other is of no use to its author."""
    if stored and f'"{SEGMENT_KEY}"' in stored and stored.startswith("{") and len(stored) != VALUE_CHARS + 1:
        stored = json.dumps({key: value for key, value in json.loads(stored).items() if key != SEGMENT_KEY})
    return shown_value(ax, stored)


def _attempt(ax: Axiom, row: JsonObject) -> Attempt:
    attempt = Attempt.from_row(with_published(ax, row | {"log": plain(row["log"] or "")}))
    attempt.error = attempt.error and worded(attempt.error, "screen")
    if attempt.cell and attempt.notebook:
        attempt.parts = running_cell(ax.home / attempt.notebook, attempt.cell)
    return attempt


def _notebook(ax: Axiom, run_id: str, visit: Visit, key: int, cells: CellList) -> NotebookCells | None:
    services, last = services_of(ax), visit.attempts[-1] if visit.attempts else None
    if not (visit.action and last and last.notebook):
        return None
    action = services.definitions.newest("action", visit.action)
    notebook = notebook_in(action.content) if action else None
    source = Path(notebook.path if notebook else f"{visit.action}.ipynb").absolute()
    checkpoints = services.notebook_steps.checkpoints(run_id, visit.action, key)
    shown = ShownNotebook(source, ax.home / last.notebook, last.n, checkpoints, visit.status)
    return cells.state(shown, [])
