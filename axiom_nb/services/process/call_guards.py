"""Refuses calls that are right in a cell, but would hang or repeat inside the work that the engine runs."""

import os
from pathlib import Path

from axiom_nb.actions.current import running_step
from axiom_nb.model.errors import Conflict
from axiom_nb.model.home import Home
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE
from axiom_nb.replay.body import running_body


def refuse_in_workflow(call: str, remedy: str) -> None:
    if running_body.get():
        raise Conflict(
            f"{call} in a workflow's function would happen again whenever the run is replayed, "
            f"as after a restart. {remedy}"
        )


def refuse_settling_own_work(home: Home) -> None:
    if running_body.get() or works_for(home):
        raise Conflict(
            "ax.settle() waits for all work to end, so in a workflow, an action or a scheduled notebook "
            "it would wait for itself. Leave it out: the engine goes on without it."
        )


def works_for(home: Home) -> bool:
    """Whether the caller is one of the home's own jobs."""
    return _working_for() == home.folder.resolve()


def _working_for() -> Path | None:
    """The folder of the home whose job is making this call, if a job is."""
    if step := running_step.get():
        return step._home.folder.resolve()
    return Path(os.environ[HOME_VARIABLE]).resolve() if os.environ.get(JOB_VARIABLE) else None
