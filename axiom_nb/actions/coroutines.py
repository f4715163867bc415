"""Runs the coroutine of an action until it ends or the attempt is told to stop."""

from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from axiom_nb.model.stopping import StopFlag


def run_to_end(coroutine: Coroutine[Any, Any, Any], stop: StopFlag) -> Any:
    """Returns the finished task.

    It has its own event loop, so a coroutine that blocks delays no other action.
    """
    import asyncio

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(coroutine)

        def cancel() -> None:
            # The loop may have closed since the flag looked up its callbacks.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)

        # These two exceptions escape the loop, but the task holds them as it does any other exception.
        with stop.calling(cancel), suppress(SystemExit, KeyboardInterrupt):
            runner.run(asyncio.wait([task]))
    return task
