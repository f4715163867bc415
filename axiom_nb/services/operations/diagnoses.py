"""Gathers what a person needs to see first about a run that has failed."""

from axiom_nb.model.failures import cause_among, failing_line, without_traceback
from axiom_nb.model.remedies import Place, worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.connection import Connection
from axiom_nb.services.read_models.operations import Diagnosis
from axiom_nb.services.runs import StoredRun

_LOG_LINES, _LOG_CHARS = 20, 4000


def diagnose(connection: Connection, run: StoredRun, place: Place) -> Diagnosis:
    start, state = run.start, run.state
    reason = state.failure_reason or state.blocked_reason or ""
    steps = (
        connection.read("failed_steps", id=start.id, log_chars=_LOG_CHARS) if state.status == "failed" else []
    )
    error = cause_among((step["error"] for step in steps), reason)
    step: JsonObject = next((step for step in steps if step["error"] is error), {})
    summary = without_traceback(reason)
    # The step's own traceback says more than the workflow's, which ends where the step was called.
    traceback = (error and error.get("traceback")) or reason.removeprefix(summary).strip()
    line = failing_line(traceback) or failing_line(reason)
    return Diagnosis(
        id=start.id,
        title=start.title,
        status=state.status,
        line=line,
        reason=worded(summary.removeprefix(f"{line}\n"), place) or None,
        step=step.get("name"),
        traceback=traceback or None,
        log_tail="\n".join((step.get("log") or "").splitlines()[-_LOG_LINES:]) or None,
        notebook=str(connection.home.folder / step["notebook"]) if step.get("notebook") else None,
    )
