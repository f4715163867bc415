"""Gathers what a person needs to see first about a run or a firing that has failed."""

from msgspec.structs import replace

from axiom_nb.model.failures import cause_among, failing_line, line_and_cause, without_traceback
from axiom_nb.model.remedies import Place, worded
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.services.connection import Connection
from axiom_nb.services.read_models.operations import Diagnosis
from axiom_nb.services.runs import Runs, StoredRun

_LOG_LINES, _LOG_CHARS = 20, 4000


class Diagnoses:
    def __init__(self, connection: Connection, runs: Runs) -> None:
        self._connection, self._runs = connection, runs

    def find(self, which: str, place: Place) -> Diagnosis:
        """Takes the name of a schedule or a source that has failed, or else a run's id or the start of it."""
        return self.of_schedule(which, place) or self.of_run(self._runs.find(which), place)

    def of_run(self, run: StoredRun, place: Place) -> Diagnosis:
        start, state = run.start, run.state
        reason = state.failure_reason or state.blocked_reason or ""
        step = self._failed_step(start.id, reason) if state.status == "failed" else {}
        # The step's own traceback says more than the workflow's, which ends where the step was called.
        traceback = step.get("error", {}).get("traceback") or reason.removeprefix(without_traceback(reason))
        line, cause = line_and_cause(reason)
        if (child := step.get("child") and self._runs.get(step["child"])) and child.state.status == "failed":
            found = self.of_run(child, place)
            own_reason = worded(cause.removesuffix(f"\n{found.line}"), place)
            return replace(found, id=start.id, title=start.title, reason=own_reason)
        return Diagnosis(
            id=start.id,
            title=start.title,
            status=state.status,
            line=line or failing_line(traceback),
            reason=worded(cause, place) or None,
            step=step.get("name"),
            traceback=traceback.strip() or None,
            log_tail=_tail(step.get("log")),
            notebook=self._path(step.get("notebook")),
        )

    def of_schedule(self, name: str, place: Place) -> Diagnosis | None:
        """Of the newest failed firing of a schedule or a source, if it has one."""
        if not (rows := self._connection.read("failed_firing", name=name, log_chars=_LOG_CHARS)):
            return None
        if (firing := rows[0])["run_id"] and (run := self._runs.get(firing["run_id"])):
            return self.of_run(run, place)
        line = failing_line(firing["traceback"]) if firing["kind"] == "schedule" else None
        return Diagnosis(
            id=None,
            title=f"The {firing['kind']} {name!r}, due at {to_datetime(firing['due_at']):%Y-%m-%d %H:%M} UTC",
            status="failed",
            line=line,
            reason=worded((firing["reason"] or "").removesuffix(f"\n{line}"), place) or None,
            step=None,
            traceback=firing["traceback"],
            log_tail=_tail(firing["log"]),
            notebook=self._path(firing["notebook"]),
        )

    def _failed_step(self, run_id: str, reason: str) -> JsonObject:
        """The step whose error failed the run. It is empty if the workflow itself raised."""
        steps = self._connection.read("failed_steps", id=run_id, log_chars=_LOG_CHARS)
        error = cause_among((step["error"] for step in steps), reason)
        return next((step for step in steps if step["error"] is error), {})

    def _path(self, in_home: str | None) -> str | None:
        return str(self._connection.home.folder / in_home) if in_home else None


def _tail(log: str | None) -> str | None:
    return "\n".join((log or "").splitlines()[-_LOG_LINES:]) or None
