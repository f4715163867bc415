"""Runs a piece of work in a copy of this process, for suspect code that no other process has."""

from collections.abc import Callable
from typing import TypeVar, cast

import orjson

from axiom_nb.model import remedies
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform.children import run_in_child

_T = TypeVar("_T")


def fork_warning(name: str) -> str:
    return (
        f"{name!r} was running when a process died, so it ran in a copy of its own process. What it changed "
        f"in memory, such as a global, was not kept. {remedies.RESUME_IN_PROCESS(name)}"
    )


def in_fork(work: Callable[[], _T], stop: StopFlag) -> _T | None:
    """Returns what `work` returns, which must be JSON, or None if the copy died or was stopped."""
    text = run_in_child(lambda: as_journalled(work()), stop)
    return cast(_T, orjson.loads(text)) if text else None
