"""An action's step that makes a report publishes it, and ends once further steps have sent it.

The decider does not know about the sending steps. If one fails, the run fails, and a retry only sends again.
"""

from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.timers import Timers
from axiom_nb.engine.signals import Signal
from axiom_nb.model.retry import Retry, retry_policy
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec, NewReport, stored_spec
from axiom_nb.model.steps import Step, sends_report
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject

# These retries outlast the restart of a mail server.
_RETRY = retry_policy(Retry(4, delay=2, backoff="exponential", multiplier=3))
_TIMEOUT_US = 300 * SECOND_US
# The run's note of the steps that failed to send, with the name, spec, input and error of each.
_UNSENT = "$unsent"
_RESENDING = "$resending"


class Reports:
    def __init__(self, batch: Batch, runs: Runs, steps: Steps, timers: Timers, changes: RunChanges) -> None:
        self._batch, self._runs, self._steps, self._timers, self._changes = (
            batch,
            runs,
            steps,
            timers,
            changes,
        )
        # A retried run has sent its reports, and its decider can resume.
        self.resent: Signal[[Run]] = Signal()

    def publish(self, run: Run, step: Step[ActionSpec], report: NewReport, output: Json) -> None:
        """Ends the step that made the report, at once or when the report has been sent."""
        summary = {"title": report["title"], "file": report["file"]}
        row = {"n": step.n, "run": step.run, **summary, "created_at": self._batch.now}
        self._batch.facts.put("reports", step.n, row)
        if not report["addresses"]:
            return self._steps.end(run, step, "completed", output)
        self._timers.clear(step)
        step.output = output
        self._steps.set_status(run, step, "waiting")
        spec = ActionSpec(step.spec.action, retry=_RETRY, timeout_us=_TIMEOUT_US, on_crash="retry")
        for index in range(report["addresses"]):
            name = f"{step.name}/send" + (f"#{index + 1}" if index else "")
            self._send(run, name, replace(spec, send_to=index, report_of=step.n), summary)
        return None

    def send_ended(self, run: Run, send: Step[ActionSpec]) -> None:
        if not run.active:
            return
        if send.error:
            spec = stored_spec(replace(send.spec, key=send.spec.key or send.n))
            unsent = [*run.memory.get(_UNSENT, ()), [send.name, spec, send.input, send.error]]
            self._changes.remember(run, _UNSENT, unsent)
        # A step also waits for the sending of other steps' reports, so that a failure cancels none of it.
        if any(map(sends_report, run.steps.values())):
            return
        for step in [step for step in run.steps.values() if _is_published(step)]:
            self._steps.end(run, step, "completed", step.output)
        if failed := run.memory.get(_UNSENT):
            name, _, report, error = failed[0]
            reason = (
                f"The report {report['title']!r} is published, but {name!r} could not send it: "
                f"{error['message']}\nA retry sends it without running the notebook again."
            )
            self._runs.end(run, "failed", reason)
        elif is_resending(run):
            self._changes.remember(run, _RESENDING, None)
            self.resent.send(run)

    def send_again(self, run: Run) -> bool:
        """For a retry. Returns whether the run has reports to send before its decider can resume."""
        if not (failed := run.memory.get(_UNSENT)):
            return False
        self._changes.remember(run, _UNSENT, None)
        self._changes.remember(run, _RESENDING, True)
        for name, spec, report, _ in failed:
            self._send(run, name, ActionSpec(**spec), report)
        return True

    def _send(self, run: Run, name: str, spec: ActionSpec, report: JsonObject) -> None:
        self._steps.open(run, name, f"Send {report['title']}", spec, report)


def is_resending(run: Run) -> bool:
    return _RESENDING in run.memory


def _is_published(step: Step) -> bool:
    has_report = isinstance(step.spec, ActionSpec) and step.spec.report is not None
    return has_report and "output" not in (step.gating or ())
