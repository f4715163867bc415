"""Calls an action in this process and outside any run, so that nothing is recorded."""

import contextvars
import inspect
import secrets
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from axiom_nb import values
from axiom_nb.actions import live
from axiom_nb.actions.call import Call
from axiom_nb.actions.coroutines import run_to_end
from axiom_nb.actions.current import CurrentStep, running_step
from axiom_nb.actions.library import Library
from axiom_nb.actions.modes import run_action
from axiom_nb.actions.python.runner import os_environment
from axiom_nb.actions.python.signature import Binding, Signature
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.errors import Conflict, StepFailed, unapproved, unknown
from axiom_nb.model.runs import RunStart
from axiom_nb.model.steps import Step, call_of
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.work import Job
from axiom_nb.secrets import resolved
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.catalog import Definitions

BY_HAND = "by-hand"


class DirectCalls:
    def __init__(self, connection: Connection, definitions: Definitions, library: Library) -> None:
        self._definitions, self._library, self._home = definitions, library, connection.home

    def debug(self, run: RunStart, step: Step) -> Any:
        """Calls the action as it is defined now, with the step's inputs. Its exceptions are not caught."""
        if step.kind != "action" or step.spec.send_to is not None:
            raise Conflict(f"Only an action can be debugged, and the step {step.name!r} is not one.")
        content = self._ungated(name := step.spec.action, is_gated=bool(step.gating or step.spec.gate))
        if not content.code:
            advice = " step.variables() gives a notebook's variables." if content.notebook else ""
            raise Conflict(f"step.debug() calls a Python action, and {name!r} is not one.{advice}")
        job = new_job(name, run.id, step.name, run.subject, run.about["subject"]["id"])
        job["attempt"], job["idempotency_key"] = step.attempt, f"{run.id}:{step.spec.key or step.n}"
        job["arguments"], job["inputs"] = call_of(step)
        function = self._library.function(content.code)
        signature = Signature(function)
        given = values.decode_call(job["arguments"], job["inputs"], self._home, signature.namespace)
        is_exact = content.values == "exact" and run.rules is not None
        arguments, keywords, _ = signature.bind(Binding(f"The action {name!r}", is_exact), *given)
        with self._as_step(job, content):
            return finished(function(*arguments, **keywords))

    def execute(self, name: str, inputs: Mapping[str, Any]) -> Any:
        """For `ctx.execute` in a notebook that is run by hand. As in a run, a failure raises `StepFailed`."""
        content, job = self._ungated(name, is_gated=False), new_job(name)
        job["inputs"] = values.encode_inputs(inputs, "The input", self._home, exact=lambda: True)
        # A thread of its own, since a kernel's thread is running an event loop already.
        outcome = _on_thread(run_action, Call(job, content, self._home, StopFlag(), self._library))
        print(outcome.get("log", ""), end="")
        if error := outcome.get("error"):
            raise StepFailed(name, error["type"], error["message"])
        if "output" not in outcome:
            raise Conflict(outcome.get("blocked") or f"The process that ran {name!r} died.")
        return values.decode(outcome["output"], self._home)

    def _ungated(self, name: str, is_gated: bool) -> ActionContent:
        if not (found := self._definitions.newest("action", name)):
            known = [each.name for each in self._definitions.current("action")]
            raise unknown("action", name, known, "Define it first.")
        if (content := found.content.as_a(ActionContent)).gate or is_gated:
            raise unapproved(name)
        return content

    @contextmanager
    def _as_step(self, job: Job, content: ActionContent) -> Iterator[None]:
        environment = resolved(self._home, content.environment)
        token = running_step.set(CurrentStep(job, self._home, StopFlag(), environment))
        try:
            with os_environment(environment if content.executor == "process" else {}):
                yield
        finally:
            running_step.reset(token)
        # After an error the attempt's folder stays, for `%debug` to look at. The home sweeps it later.
        live.remove(self._home, job["id"])


def new_job(
    action: str, run_id: str = BY_HAND, step: str = "", subject: str = BY_HAND, subject_id: str = BY_HAND
) -> Job:
    """Its id is far above any that the engine gives."""
    return Job(
        id=2**52 + secrets.randbits(48),
        kind="action",
        name=action,
        revision=0,
        inputs={},
        attempt=1,
        idempotency_key=f"{run_id}:{secrets.token_hex(8)}",
        timed=False,
        run_id=run_id,
        step=step or action,
        subject=subject,
        subject_id=subject_id,
    )


def finished(result: Any) -> Any:
    """What an action has returned, or what its coroutine returns."""
    return _on_thread(run_to_end, result, StopFlag()).result() if inspect.iscoroutine(result) else result


def _on_thread(function: Callable[..., Any], *arguments: object) -> Any:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.copy_context().run, function, *arguments).result()
