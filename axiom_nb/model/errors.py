"""Every error that Axiom NB raises on purpose."""

import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from axiom_nb.model.data.spelling import SOMEWHAT_ALIKE, nearest


class AxiomError(Exception):
    """Names the thing at fault and says what to do."""


class AxiomWarning(UserWarning):
    """Something that was accepted but is probably not what was meant."""


class InvalidInput(AxiomError, ValueError):
    """An argument, a file or a definition that cannot be used as it is."""


class LimitExceeded(InvalidInput):
    """Input past one of the home's limits."""


class UnstorableValue(InvalidInput):
    """A value with no JSON, table or file form."""


class ExpressionError(InvalidInput):
    """An expression that does not parse or cannot be evaluated."""


class InvalidWorkflow(InvalidInput):
    """A graph with validation errors; `problems` holds all of them."""

    def __init__(self, message: str, problems: Iterable[Any] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class InvalidAnswer(InvalidInput):
    """An answer that does not fit its form; `fields` maps each field at fault to the cause."""

    def __init__(self, message: str, fields: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {}


class NotFound(AxiomError, LookupError):
    """No run, task, subject or definition has that name."""


class Conflict(AxiomError):
    """The request makes sense, but not in the state that things are in."""


class DefinitionConflict(Conflict):
    """The definition came from another notebook or file; `places` says which."""

    def __init__(self, message: str, places: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.places = list(places)


class RunAlreadyActive(Conflict):
    """The subject already has an active run of the workflow; `run_id` is that run."""

    def __init__(self, message: str, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id


class TaskClosed(Conflict):
    """The task has been answered, has expired or was withdrawn."""


class NotACandidate(Conflict):
    """The task is not for that person."""


class CursorMoved(Conflict):
    """Another execution of the trigger committed first."""


class StepFailed(AxiomError):
    """Raised in a function workflow for a step that did not complete. `type` names the cause's type."""

    def __init__(self, step: str, type: str, message: str) -> None:
        super().__init__(step, type, message)
        self.step, self.type, self.message = step, type, message

    def __str__(self) -> str:
        return f"The step {self.step!r} failed with {self.type}: {self.message}"


class StepTimeout(StepFailed):
    """The step ran out of time."""

    def __str__(self) -> str:
        return self.message


class StepCancelled(StepFailed):
    """The step was cancelled by its own workflow."""

    def __str__(self) -> str:
        return self.message


class TaskRejected(StepFailed):
    """Somebody rejected the task."""


class GateRejected(StepFailed):
    """Somebody rejected the action's gate."""


class GateExpired(StepFailed):
    """Nobody decided the action's gate in time."""


class RunBlocked(AxiomError):
    """The run lacks something that a person can supply."""


class Timeout(AxiomError, TimeoutError):
    """A blocking call ran out of time. What it waited for goes on."""


class QueryError(AxiomError):
    """SQL that is wrong, or that does more than read."""


class SecretUnreadable(AxiomError):
    """The secrets cannot be decrypted with the key that is at hand."""


class SourceError(AxiomError):
    """What a source reads cannot be reached or understood. A rate limit gives `wait`, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class InvalidSignature(AxiomError):
    """A webhook was not signed with its source's secret."""


class HomeError(AxiomError):
    """The home cannot be opened, reached or written."""


class HomeLost(HomeError):
    """The home was deleted, moved or replaced while this process had it open."""


def unknown(what: str, name: object, known: Iterable[str], remedy: str = "") -> NotFound:
    """The error for a name that does not exist, with the nearest one that does."""
    near = nearest(str(name), known, SOMEWHAT_ALIKE)
    advice = f"Did you mean {near!r}?" if near else remedy
    return NotFound(f"There is no {what} {name!r}. {advice}".rstrip())


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if value not in (choices := list(choices)):
        raise InvalidInput(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_options(call: str, options: Iterable[str], known: type) -> None:
    """`known` is the TypedDict of a call's keywords."""
    for option in options:
        if option not in known.__annotations__:
            require_choice(f"An option of {call}()", option, known.__annotations__)


def require_text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidInput(f"{what} must be text that is not blank, not {value!r}.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} has a lone surrogate, which is not valid Unicode: {value!a}.") from None
    return value


def plain_text(what: str, value: object) -> str:
    """As `require_text`, but an enum or NumPy's string becomes a `str`."""
    return require_text(what, value).encode().decode()


def require_path(given: object) -> Path:
    """With its `~` filled in."""
    if isinstance(given, str | os.PathLike):
        try:
            if (name := os.fsencode(given)).strip() and b"\0" not in name:
                return Path(os.fsdecode(name)).expanduser()
        except UnicodeError:
            pass
        except RuntimeError:
            raise InvalidInput(f"{given} begins with the folder of a user who is not known here.") from None
    raise InvalidInput(f"{given!r} is not a path.")


def require_names(what: str, names: object) -> list[str]:
    """One name, several, or None for no names."""
    if isinstance(names, Iterable) and not isinstance(names, str | bytes | Mapping):
        return [
            require_text(f"Each of {what}", name)
            for name in (sorted(names) if isinstance(names, Set) else names)
        ]
    return [] if names is None else [require_text(what, names)]


def unapproved(action: str) -> Conflict:
    return Conflict(
        f"The action {action!r} has a gate, so it runs only as a step of a workflow, where someone can "
        "approve it. Call it from a workflow's own function."
    )
