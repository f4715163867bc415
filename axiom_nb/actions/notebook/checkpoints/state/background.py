"""The threads and asyncio tasks in which the author's code is still running. A new kernel would lack them."""

import asyncio
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType

from axiom_nb.actions.notebook.checkpoints.origins import is_from_author, is_project_module
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import thread_target
from axiom_nb.actions.notebook.checkpoints.records import Loss, loss
from axiom_nb.actions.notebook.checkpoints.usage import ALWAYS
from axiom_nb.platform.interpreter import stacks


class Background:
    def __init__(self) -> None:
        self._running: dict[object, Loss] = {}

    def losses(self, position: int) -> list[Loss]:
        self._running = {
            each: self._running.get(each) or loss(f"{subject} is still running", position, ALWAYS)
            for each, subject in (*_threads(), *_tasks())
        }
        return list(self._running.values())


def _threads() -> Iterator[tuple[object, str]]:
    frames = stacks()
    for each in threading.enumerate():
        # A pool's thread is a library's, whatever it is running.
        stack = () if each is threading.current_thread() else frames.get(each.ident or 0, ())
        is_busy = any(map(_is_authors, stack))
        if is_busy or is_from_author(each) or is_from_author(thread_target(each)):
            yield each, f"The thread {each.name!r}"


def _tasks() -> Iterator[tuple[object, str]]:
    with suppress(RuntimeError):  # No loop is running.
        for each in asyncio.all_tasks():
            if _is_authors(getattr(each.get_coro(), "cr_frame", None)):
                yield each, f"The task {each.get_name()!r}"


def _is_authors(frame: FrameType | None) -> bool:
    if frame is None:
        return False
    is_in_cell = frame.f_globals is vars(sys.modules["__main__"])
    return is_in_cell or is_project_module(str(frame.f_globals.get("__name__")))
