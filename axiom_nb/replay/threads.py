"""Knows which threads work for a workflow's function, since an action that one of them calls is no step."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

from axiom_nb.replay.body import Body, running_body

_bodies: WeakKeyDictionary[threading.Thread, Body] = WeakKeyDictionary()


@cache
def watch_threads() -> None:
    """Python tells a thread nothing of who started it, so the two ways to start one are wrapped."""
    start = threading.Thread.start
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_and_note(thread: threading.Thread) -> None:
        # A pool's threads outlive the call that starts them, and ours run no code for the body.
        if (body := _body()) and not thread.name.startswith(("ThreadPoolExecutor", "axiom-")):
            _bodies[thread] = body
        start(thread)

    @wraps(submit)
    def submit_and_note(
        pool: ThreadPoolExecutor, function: Any, /, *args: Any, **keywords: Any
    ) -> Future[Any]:
        return submit(pool, _for(body, function) if (body := _body()) else function, *args, **keywords)

    threading.Thread.start = start_and_note  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_and_note  # type: ignore[method-assign,assignment]


def warn_if_no_step(action: str) -> None:
    if body := _bodies.get(threading.current_thread()):
        body.runtime.warn_from_thread(
            body.run,
            f"The action {action!r} was called from a thread that the workflow started, so it was no step: "
            "nothing was recorded, and it may repeat after a restart. To run steps side by side, open each "
            f"with ctx.start.execute({action}, inputs), and then call result() on each.",
        )


def _body() -> Body | None:
    return running_body.get() or _bodies.get(threading.current_thread())


def _for(body: Body, function: Callable[..., object]) -> Callable[..., object]:
    def call(*args: object, **keywords: object) -> object:
        _bodies[thread := threading.current_thread()] = body
        try:
            return function(*args, **keywords)
        finally:
            del _bodies[thread]

    return call
