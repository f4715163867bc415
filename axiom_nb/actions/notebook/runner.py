"""One attempt of a notebook action, or one execution of a trigger notebook."""

from pathlib import Path

from axiom_nb.actions import live
from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import checked_inputs, checked_outputs
from axiom_nb.actions.notebook import differs_from_file, run_notebook
from axiom_nb.actions.runner import Runner, recording_failure, require_named_inputs
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.values import stored_in, verify


class NotebookRunner(Runner):
    def run(self, call: Call) -> Outcome:
        job, content = call.job, call.content
        with recording_failure() as outcome:
            require_named_inputs(call)
            for marker, path in stored_in(job["inputs"], call.home):
                verify(marker, path)
            # A schedule's `inputs` are values, and declare nothing.
            declared = content.get("inputs") if job["kind"] == "action" else None
            # A notebook has defaults of its own, in its parameters cell.
            call.job = job | {
                "inputs": checked_inputs(job["name"], job["inputs"], declared or [], fill=False)
            }
            outcome |= _run_notebook(call)
            if "output" in outcome:
                output = outcome.pop("output")
                outcome["output"] = checked_outputs(job["name"], output, content.get("outputs") or [])
                if "report" in content:
                    _add_report(outcome, call)
        return outcome


def _run_notebook(call: Call) -> Outcome:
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
