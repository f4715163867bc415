"""Runs one attempt here, by the mode of its action."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import orjson

from axiom_nb.actions import live
from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import checked_inputs, checked_outputs
from axiom_nb.actions.library import Library
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import raised
from axiom_nb.model.home import Home
from axiom_nb.model.logs import Log
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.secrets.storage import resolved
from axiom_nb.values import UnreadableValue, as_plain, blocked_by, encode, stored_in, verify

_python_action = lru_cache(maxsize=1024)(PythonAction)


def run_job(job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library) -> Outcome:
    if "code" in content and "send_to" not in job:
        return _run_python(job, content, home, stop, library)
    return run_declared(job, content, home, stop, library)


def run_declared(
    job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library | None
) -> Outcome:
    """Any but a Python action. The library has an agent's tools."""
    call, is_notebook = Call(job.copy(), content, home, stop, Log(home.limits.log_bytes)), "path" in content
    if "send_to" in job:
        content, is_notebook = {}, False  # The action's inputs and outputs are its notebook's.
    outcome: Outcome = {}
    try:
        if job.get("arguments"):
            raise InvalidInput(f"The {content['mode']} action {job['name']!r} takes its inputs by name only.")
        # A schedule's `inputs` are values, and declare nothing.
        declared = content.get("inputs") if job["kind"] == "action" else None
        # A notebook has defaults of its own, in its parameters cell.
        inputs = _verified(job, home) if is_notebook else as_plain(job["inputs"], "The input", home)
        call.job["inputs"] = checked_inputs(job["name"], inputs, declared or [], fill=not is_notebook)
        if is_notebook:
            outcome = _run_notebook(call)
        else:
            with live.Tracker(home, job["id"], call.log):
                outcome["output"] = encode(_output(call, library), "The output", home)
        if "output" in outcome:
            outcome["output"] = checked_outputs(
                job["name"], outcome.pop("output"), content.get("outputs") or []
            )
        if "output" in outcome and "report" in content:
            _add_report(outcome, call)
        if not is_notebook and b'"infinity":"' in orjson.dumps(job["inputs"]):
            outcome["converted"] = (
                f"The action {job['name']!r} takes only JSON, so it got null for an infinity."
            )
    except UnreadableValue as error:
        return {"blocked": blocked_by(error)}
    except Failed as failure:
        outcome |= failure.outcome
    except Exception as error:
        outcome["error"] = raised(error)
    return outcome if is_notebook else outcome | {"log": call.log.text(), "usage": call.usage}


def _verified(job: Job, home: Home) -> JsonObject:
    for marker, path in stored_in(job["inputs"], home):
        verify(marker, path)
    return job["inputs"]


def _run_notebook(call: Call) -> Outcome:
    from axiom_nb.actions.notebook import differs_from_file, run_notebook

    job, content, home = call.job, call.content, call.home
    try:
        outcome = run_notebook(job, content, home, call.stop)
    finally:
        live.remove(home, job["id"])
    if warning := live.dangling_path(outcome.get("output"), home, job["id"]):
        outcome["warnings"] = [*outcome.get("warnings", ()), warning]
    if "remote" not in job and differs_from_file(content):
        _note_stale(outcome, job, content)
    return outcome


def _add_report(outcome: Outcome, call: Call) -> None:
    from axiom_nb.actions.reports.rendering import add_report

    try:
        add_report(outcome, call.job, call.content, call.home)
    except Exception as error:
        message = f"The notebook ran, but its report could not be made: {type(error).__name__}: {error}"
        raise Failed("ReportFailed", message, final=True) from None


def _note_stale(outcome: Outcome, job: Job, content: JsonObject) -> None:
    stale = f"What ran is the stored copy of {Path(content['path']).name}, and the file has changed since."
    again = f"Define the {job['kind']} {job['name']!r} again"
    if "error" not in outcome:
        outcome["warnings"] = [*outcome.get("warnings", ()), f"{stale} {again} to use the file as it is now."]
    elif job["kind"] == "action":
        outcome["error"]["message"] += f"\n{stale} run.retry(upgrade=True) takes the file as it is now."
    else:
        outcome["error"]["message"] += f"\n{stale} {again} to use the file as it is now."


def _output(call: Call, library: Library | None) -> Json:
    if "send_to" in call.job:
        from axiom_nb.actions.reports.sending import send_report

        return send_report(call)
    match call.content["mode"]:
        case "script":
            from axiom_nb.actions.script.runner import run_script

            return run_script(call)
        case "http":
            from axiom_nb.actions.http import send_request

            return send_request(call)
        case "issue":
            from axiom_nb.actions.issue import update_issue

            assert library is not None
            return update_issue(call, library)
    from axiom_nb.actions.agent import run_agent

    assert library is not None
    return run_agent(call, library, run_job)


def _run_python(job: Job, content: JsonObject, home: Home, stop: StopFlag, library: Library) -> Outcome:
    environment = resolved(home, content["environment"]) if content["environment"] else {}
    action = _python_action(library.function(content))
    exact = content.get("values") == "exact"
    if content["executor"] != "process":
        return action.run(job, home, stop, environment, exact)
    with _variables(environment):
        return action.run(job, home, stop, exact=exact)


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
