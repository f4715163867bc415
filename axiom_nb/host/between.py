"""Work that needs the engine to stand still."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeVar

from axiom_nb.engine.core import Core
from axiom_nb.host.writer.loop import Writer
from axiom_nb.model.errors import HomeError
from axiom_nb.model.stopping import StopFlag

_T = TypeVar("_T")

_CHECK_S = 0.1


def between_commits(writer: Writer, stop: StopFlag, work: Callable[[Core], _T]) -> _T:
    """Does it on the writer's thread, and waits for its result."""
    results: SimpleQueue[_T | Exception] = SimpleQueue()

    def probe(core: Core) -> bool:
        try:
            results.put(work(core))
        except Exception as error:
            results.put(error)
        return True

    writer.probe(probe)
    while not stop.is_set():
        try:
            result = results.get(timeout=_CHECK_S)
        except Empty:
            continue
        if isinstance(result, Exception):
            raise result
        return result
    raise HomeError("The work was stopped halfway. What is left is whole.")
