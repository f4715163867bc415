"""One attempt of a notebook action or of a workflow's segment, or one firing of a trigger notebook."""

from pathlib import Path

from axiom_nb.actions import live
from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import checked_inputs, checked_outputs
from axiom_nb.actions.notebook import differs_from_file, run_notebook
from axiom_nb.actions.notebook.running import notebook_of_segment
from axiom_nb.actions.runner import Runner, recording_failure, require_named_inputs
from axiom_nb.model.contents import Notebook, ReportOptions
from axiom_nb.model.notebook_workflows import SEGMENT_KEY, Segment
from axiom_nb.model.remedies import RETRY_WITH_FILE
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.values import stored_in, verify


class NotebookRunner(Runner):
    def run(self, call: Call) -> Outcome:
        job, settings = call.job, call.definition.notebook
        assert settings
        with recording_failure() as outcome:
            require_named_inputs(call)
            for marker, path in stored_in(job["inputs"], call.home):
                verify(marker, path)
            if segment := _take_segment(call, settings.of_workflow) if settings.of_workflow else None:
                settings = settings.changed(notebook=notebook_of_segment(segment, call.home))
            # A schedule declares neither inputs nor outputs.
            action = call.action if job["kind"] == "action" else None
            # A notebook has defaults of its own, in its parameters cell.
            inputs = checked_inputs(
                job["name"], call.job["inputs"], action.inputs if action else [], fill=False
            )
            call.job = call.job | {"inputs": inputs}
            outcome |= _run_notebook(call, settings, segment)
            if "output" in outcome and not (segment and "call" in outcome["output"].get(SEGMENT_KEY, ())):
                output = outcome.pop("output")
                outcome["output"] = checked_outputs(job["name"], output, action.outputs if action else [])
                if settings.report:
                    _add_report(outcome, call, settings.report, settings.path)
        # A segment has attempts for all of its cells. A failure that is no cell's gets as many as one cell.
        if settings.of_workflow and "error" in outcome:
            outcome.setdefault("final", job["attempt"] >= settings.attempts)
        return outcome


def _take_segment(call: Call, workflow: str) -> Segment:
    """Takes it out of the job's inputs."""
    inputs = dict(call.job["inputs"])
    if SEGMENT_KEY not in inputs:
        message = f"The action {call.job['name']!r} is part of the workflow {workflow!r}. Start that instead."
        raise Failed("InvalidInput", message, final=True)
    segment: Segment = inputs.pop(SEGMENT_KEY)
    # A cell may run again in a later step, so the key must not be the step's.
    call.job = call.job | {"name": workflow, "inputs": inputs, "idempotency_key": call.job["run_id"]}
    return segment


def _run_notebook(call: Call, settings: Notebook, segment: Segment | None) -> Outcome:
    job, home = call.job, call.home
    try:
        outcome = run_notebook(job, settings, home, call.stop, segment)
    finally:
        live.remove(home, job["id"])
    if warning := live.dangling_path(outcome.get("output"), home, job["id"]):
        outcome["warnings"] = [*outcome.get("warnings", ()), warning]
    if "remote" not in job and differs_from_file(settings):
        _note_stale(outcome, job, settings)
    return outcome


def _add_report(outcome: Outcome, call: Call, report: ReportOptions, path: str) -> None:
    from axiom_nb.actions.reports.rendering import add_report

    try:
        add_report(outcome, call.job, report, path, call.home)
    except Exception as error:
        message = f"The notebook ran, but its report could not be made: {type(error).__name__}: {error}"
        raise Failed("ReportFailed", message, final=True) from None


def stale_warning(settings: Notebook, kind: str, name: str, remedy: str | None = None) -> str:
    stale = f"What ran is the stored copy of {Path(settings.path).name}, and the file has changed since."
    kind = "workflow" if settings.of_workflow else kind
    if settings.is_live:
        remedy = remedy or "A run keeps the notebook that it began with."
    return f"{stale} {remedy or f'Define the {kind} {name!r} again to use the file as it is now.'}"


def _note_stale(outcome: Outcome, job: Job, settings: Notebook) -> None:
    kind, name = job["kind"], job["name"]
    if "error" not in outcome:
        outcome["warnings"] = [*outcome.get("warnings", ()), stale_warning(settings, kind, name)]
    else:
        remedy = str(RETRY_WITH_FILE) if kind == "action" else None
        outcome["error"]["message"] += f"\n{stale_warning(settings, kind, name, remedy)}"
