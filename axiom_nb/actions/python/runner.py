"""Runs one attempt of a Python action on the calling thread."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from functools import lru_cache
from pathlib import Path
from types import CoroutineType
from typing import Any

from axiom_nb.actions.call import Call
from axiom_nb.actions.coroutines import run_to_end
from axiom_nb.actions.current import CurrentStep, running_step
from axiom_nb.actions.live import Tracker, dangling_path
from axiom_nb.actions.python.logs import active_tracker, divert_output
from axiom_nb.actions.python.signature import Binding, Signature
from axiom_nb.actions.raised_warnings import RaisedWarnings, collect_warnings
from axiom_nb.actions.runner import GetSetting, Runner
from axiom_nb.model.data.names import misspelt
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import raised, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.retry import class_names
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.secrets import resolved
from axiom_nb.values import (
    UnreadableValue,
    blocked_by,
    conversion_warning,
    decode_call,
    encode_output,
)


class PythonAction:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._signature = Signature(function)
        self.inputs = self._signature.inputs()
        self.outputs = self._signature.outputs()
        self.takes_any_input = self._signature.takes_any_keyword

    def run(
        self,
        job: Job,
        home: Home,
        stop: StopFlag,
        environment: Mapping[str, str] | None = None,
        exact: bool = False,
    ) -> Outcome:
        """Never raises: whatever the function does ends up in the outcome."""
        warnings: list[str] = []
        tracker = Tracker(home, job["id"], divert_output())
        step = CurrentStep(job, home, stop, environment or {}, tracker)
        try:
            # In a context of its own, so that no variable of this attempt reaches the thread's next one.
            outcome = copy_context().run(self._attempt, job, home, stop, step, tracker, warnings, exact)
        except BaseException as error:
            outcome = {"error": raised(error), "error_classes": class_names(type(error))}
        tracker.has_ended = True
        if tracker.is_used:
            tracker.close()
            if tracker.has_files and (warning := dangling_path(outcome.get("output"), home, job["id"])):
                warnings.append(warning)
            if log := tracker.text():
                outcome["log"] = log
        if warnings:
            outcome["warnings"] = warnings
        return outcome

    def _attempt(
        self,
        job: Job,
        home: Home,
        stop: StopFlag,
        step: CurrentStep,
        tracker: Tracker,
        warnings: list[str],
        exact: bool,
    ) -> Outcome:
        running_step.set(step)
        active_tracker.set(tracker)
        collect_warnings(RaisedWarnings(warnings.append))
        name, first_rules = job["name"], "first_rules" in job
        exact = exact and not first_rules
        try:
            given = decode_call(job.get("arguments", []), job["inputs"], home, self._signature.namespace)
        except UnreadableValue as error:
            return {"blocked": blocked_by(error)}
        binding = Binding(f"The action {name!r}", exact)
        arguments, keywords, dropped = self._signature.bind(binding, *given)
        for input in dropped:
            tracker.log.write(f"The input {input!r} was dropped: {name!r} has no parameter for it.\n")
        if dropped:
            warnings += misspelt(f"the action {name!r}", dropped, self.inputs, job["inputs"])
        result = self._function(*arguments, **keywords)
        if isinstance(result, CoroutineType):
            task = run_to_end(result, stop)
            if task.cancelled() and stop.is_set():
                return {"error": stopped()}
            result = task.result()
        output, change = encode_output(result, "The output", home, exact=exact, first_rules=first_rules)
        if not change and not binding.changes:
            return {"output": output}
        changes = [f"the input {each}" for each in binding.changes[:1]]
        changes += [f"the output {change}"] if change else []
        warning = conversion_warning(f"In the action {name!r},", "; ".join(changes))
        return {"output": output, "converted": warning}


_action_of = lru_cache(maxsize=1024)(PythonAction)


class PythonRunner(Runner):
    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        raise InvalidInput("A Python action cannot be defined from JSON. Define it with @ax.action.")

    def run(self, call: Call) -> Outcome:
        job, content, home = call.job, call.definition, call.home
        assert call.library and content.code
        environment = resolved(home, content.environment) if content.environment else {}
        action, exact = _action_of(call.library.function(content.code)), content.values == "exact"
        if content.executor != "process":
            return action.run(job, home, call.stop, environment, exact)
        with os_environment(environment):
            return action.run(job, home, call.stop, exact=exact)


@contextmanager
def os_environment(environment: dict[str, str]) -> Iterator[None]:
    """Sets environment variables. Use it only for a job that has the process to itself."""
    before = {name: os.environ[name] for name in environment if name in os.environ}
    os.environ.update(environment)
    try:
        yield
    finally:
        for name in environment:
            os.environ.pop(name, None)
        os.environ.update(before)
