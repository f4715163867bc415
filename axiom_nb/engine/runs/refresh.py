"""A run's note of the steps that ignore the cache."""

from typing import Literal

from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step

_REFRESH = "$refresh"


def note_refresh(changes: RunChanges, run: Run, steps: list[str] | Literal[True]) -> None:
    """True stands for all of the run's steps."""
    changes.remember(run, _REFRESH, steps)


def is_refreshed(run: Run, step: Step) -> bool:
    steps = run.memory.get(_REFRESH, ())
    return steps is True or step.name in steps
