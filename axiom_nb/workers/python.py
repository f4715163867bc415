"""Runs one attempt of a Python action on the calling thread."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from types import CoroutineType
from typing import Any

from axiom_nb.model.failures import raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.work import Job, Outcome
from axiom_nb.workers.current import CurrentStep, running_step
from axiom_nb.workers.logs import active_log, divert_output
from axiom_nb.workers.signature import Signature
from axiom_nb.workers.values import decode, encode


class PythonAction:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._signature = Signature(function)
        self.inputs = self._signature.inputs()
        self.outputs = self._signature.outputs()

    def run(
        self, job: Job, home: Home, stop: StopFlag, environment: Mapping[str, str] | None = None
    ) -> Outcome:
        """Never raises: whatever the function does ends up in the outcome."""
        log = Log(home.limits.log_bytes)
        step = CurrentStep(job, home, stop, environment or {})
        step_token, log_token = running_step.set(step), active_log.set(log)
        try:
            divert_output(log)
            outcome = self._attempt(job, home, stop, log)
        except BaseException as error:
            outcome = {"error": raised(error)}
        finally:
            running_step.reset(step_token)
            active_log.reset(log_token)
        if log.written:
            outcome["log"] = log.text()
        return outcome

    def _attempt(self, job: Job, home: Home, stop: StopFlag, log: Log) -> Outcome:
        given = decode([job.get("arguments", []), job["inputs"]], home)
        arguments, keywords, dropped = self._signature.bind(job["name"], *given)
        for name in dropped:
            log.write(f"The input {name!r} was dropped: {job['name']!r} has no parameter for it.\n")
        result = self._function(*arguments, **keywords)
        if isinstance(result, CoroutineType):
            task = run_to_end(result, stop)
            if task.cancelled() and stop.is_set():
                return {"error": stopped()}
            result = task.result()
        return {"output": encode(result, "The output", home)}


def run_to_end(coroutine: Coroutine[Any, Any, Any], stop: StopFlag) -> Any:
    """The finished task. It has a loop of its own, so one that blocks holds up no other action."""
    import asyncio

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(coroutine)

        def cancel() -> None:
            # The loop may have closed since the flag looked up its callbacks.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)

        # These two escape the loop, but the task holds them as it does any other exception.
        with stop.calling(cancel), suppress(SystemExit, KeyboardInterrupt):
            runner.run(asyncio.wait([task]))
    return task
