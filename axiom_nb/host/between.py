"""Lets another thread do something on the writer's thread between two commits, and wait for the result."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from axiom_nb.engine.core import Core
from axiom_nb.host.writer.loop import Maintenance, Writer
from axiom_nb.model.errors import HomeError
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.messages import Command, Envelope

_T = TypeVar("_T")

_CHECK_S = 0.1


def ask_core(writer: Writer, stop: StopFlag, question: Callable[[Core], _T]) -> _T:
    """The question must change nothing."""
    result = _Result[_T]()

    def probe(core: Core) -> bool:
        result.compute(lambda: question(core))
        return True

    writer.probe(probe)
    return result.wait(stop)


def maintain(writer: Writer, stop: StopFlag, work: Callable[[Maintenance], _T]) -> _T:
    """For work on the store or the home's folders, which needs the engine to be paused."""
    result = _Result[_T]()
    writer.maintain(lambda maintenance: result.compute(lambda: work(maintenance)))
    return result.wait(stop)


def commit(writer: Writer, stop: StopFlag, command: Command[None]) -> None:
    result = _Result[None]()
    writer.submit(Envelope(command), result.put)
    result.wait(stop)


class _Result(Generic[_T]):
    def __init__(self) -> None:
        self._queue: SimpleQueue[_T | Exception] = SimpleQueue()
        self.put = self._queue.put

    def compute(self, work: Callable[[], _T]) -> None:
        try:
            self.put(work())
        except Exception as error:
            self.put(error)

    def wait(self, stop: StopFlag) -> _T:
        while not stop.is_set():
            try:
                result = self._queue.get(timeout=_CHECK_S)
            except Empty:
                continue
            if isinstance(result, Exception):
                raise result
            return result
        raise HomeError("The work was stopped halfway. What is left is whole.")
