"""Runs one attempt here, by the mode of its action."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import raised
from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.model.work import Job, Outcome
from axiom_nb.workers.call import Call, Failed
from axiom_nb.workers.declared import checked_inputs, checked_outputs
from axiom_nb.workers.library import Library
from axiom_nb.workers.python import PythonAction
from axiom_nb.workers.secrets import resolved
from axiom_nb.workers.values import encode

_python_action = lru_cache(maxsize=1024)(PythonAction)


def run_job(job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library) -> Outcome:
    if "code" in content:
        return _run_python(job, content, home, stop, library)
    return run_declared(job, content, home, stop, library)


def run_declared(
    job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library | None
) -> Outcome:
    """Any but a Python action. The library has an agent's tools."""
    call, is_notebook = Call(job.copy(), content, home, stop, Log(home.limits.log_bytes)), "path" in content
    outcome: Outcome = {}
    try:
        if job.get("arguments"):
            raise InvalidInput(f"The {content['mode']} action {job['name']!r} takes its inputs by name only.")
        # A schedule's `inputs` are values, and declare nothing.
        declared = content.get("inputs") if job["kind"] == "action" else None
        # A notebook has defaults of its own, in its parameters cell.
        call.job["inputs"] = checked_inputs(job["name"], job["inputs"], declared or [], fill=not is_notebook)
        if is_notebook:
            from axiom_nb.workers.notebook import run_notebook

            outcome = run_notebook(call.job, content, home, stop)
        else:
            outcome["output"] = encode(_output(call, library), "The output", home)
        if "output" in outcome:
            outcome["output"] = checked_outputs(
                job["name"], outcome.pop("output"), content.get("outputs") or []
            )
    except Failed as failure:
        outcome |= failure.outcome
    except Exception as error:
        outcome["error"] = raised(error)
    return outcome if is_notebook else outcome | {"log": call.log.text(), "usage": call.usage}


def _output(call: Call, library: Library | None) -> Json:
    match call.content["mode"]:
        case "script":
            from axiom_nb.workers.script import run_script

            return run_script(call)
        case "http":
            from axiom_nb.workers.http import send_request

            return send_request(call)
        case "issue":
            from axiom_nb.workers.issue import update_issue

            assert library is not None
            return update_issue(call, library)
    from axiom_nb.workers.agent import run_agent

    assert library is not None
    return run_agent(call, library, run_job)


def _run_python(job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library) -> Outcome:
    environment = resolved(home, content["environment"]) if content["environment"] else {}
    action = _python_action(library.function(content))
    if content["executor"] != "process":
        return action.run(job, home, stop, environment)
    with _variables(environment):
        return action.run(job, home, stop)


@contextmanager
def _variables(environment: dict[str, str]) -> Iterator[None]:
    """Only for a job that has the process to itself."""
    before = {name: os.environ[name] for name in environment if name in os.environ}
    os.environ.update(environment)
    try:
        yield
    finally:
        for name in environment:
            os.environ.pop(name, None)
        os.environ.update(before)
