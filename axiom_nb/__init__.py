"""Durable, event-driven automation for people who work in Jupyter. Start with `axiom_nb.open()`."""

from typing import TYPE_CHECKING

# On Windows, `platform` says what to do before any other import can fail.
from axiom_nb import moved_modules, platform  # noqa: F401
from axiom_nb.platform.collector import Importing as _Importing

with _Importing():
    from axiom_nb.actions.current import current_step
    from axiom_nb.actions.output import output
    from axiom_nb.client import open
    from axiom_nb.expressions import evaluate
    from axiom_nb.model.errors import (
        AxiomError,
        AxiomWarning,
        Conflict,
        CursorMoved,
        DefinitionConflict,
        ExpressionError,
        GateExpired,
        GateRejected,
        HomeError,
        InvalidAnswer,
        InvalidInput,
        InvalidWorkflow,
        LimitExceeded,
        NotACandidate,
        NotFound,
        QueryError,
        RunAlreadyActive,
        RunBlocked,
        SecretUnreadable,
        SourceError,
        StepCancelled,
        StepFailed,
        StepTimeout,
        TaskClosed,
        TaskRejected,
        Timeout,
        UnstorableValue,
    )
    from axiom_nb.model.retry import Retry
    from axiom_nb.replay.context import Context
    from axiom_nb.replay.handles import Match, Step
    from axiom_nb.values import File

if TYPE_CHECKING:
    from axiom_nb.client import Axiom, Run, Subject, Task, validate
    from axiom_nb.client.by_hand.context import context

moved_modules.install()

__all__ = [
    "Axiom",
    "AxiomError",
    "AxiomWarning",
    "Conflict",
    "Context",
    "CursorMoved",
    "DefinitionConflict",
    "ExpressionError",
    "File",
    "GateExpired",
    "GateRejected",
    "HomeError",
    "InvalidAnswer",
    "InvalidInput",
    "InvalidWorkflow",
    "LimitExceeded",
    "Match",
    "NotACandidate",
    "NotFound",
    "QueryError",
    "Retry",
    "Run",
    "RunAlreadyActive",
    "RunBlocked",
    "SecretUnreadable",
    "SourceError",
    "Step",
    "StepCancelled",
    "StepFailed",
    "StepTimeout",
    "Subject",
    "Task",
    "TaskClosed",
    "TaskRejected",
    "Timeout",
    "UnstorableValue",
    "context",
    "current_step",
    "evaluate",
    "open",
    "output",
    "validate",
]


def __getattr__(name: str) -> object:
    """These are imported on first use, which for most of them is while a home is being opened."""
    from importlib import import_module

    if name in ("Axiom", "Run", "Subject", "Task", "validate"):
        return getattr(import_module("axiom_nb.client"), name)
    if name == "context":
        return import_module("axiom_nb.client.by_hand.context").context
    if name in ("testing", "widgets"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
