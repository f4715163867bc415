"""Reports. An action's step publishes its report, and ends once further steps have sent it.

No decider knows of those steps. If one fails, the run fails, and a retry repeats only the sending.
"""

from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part
from axiom_nb.model.retry import Retry, retry_policy
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step, sends_report
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject

# A mail server that is restarting is back within these.
_SENDING = {
    "retry": retry_policy(Retry(4, delay=2, backoff="exponential", multiplier=3)),
    "timeout_us": 300 * SECOND_US,
    "on_crash": "retry",
}
# The run's note of the steps that failed to send: the name, spec, input and error of each.
_UNSENT = "$unsent"
_RESENDING = "$resending"


class Reports(Part):
    def publish(self, run: Run, step: Step, output: Json) -> None:
        """Ends a step that has made a report, at once or when that has been sent."""
        core, report = self.core, step.spec["report"]
        row = {"n": step.n, "run": step.run, "title": report["title"], "file": report["file"]}
        core.facts.put("reports", step.n, row | {"created_at": core.now})
        if not (addresses := report["addresses"]):
            return core.steps.end(run, step, "completed", output)
        core.timers.clear(step)
        step.output = output
        core.actions.set_status(run, step, "waiting")
        for index in range(addresses):
            name = f"{step.name}/send" + (f"#{index + 1}" if index else "")
            spec = {"action": step.spec["action"], "send_to": index, "report_of": step.n, **_SENDING}
            self._send(run, name, spec, {"title": report["title"], "file": report["file"]})
        return None

    def send_ended(self, run: Run, send: Step) -> None:
        core = self.core
        if not run.active:
            return
        if send.error:
            unsent = [send.name, send.spec | {"key": send.spec.get("key", send.n)}, send.input, send.error]
            Control(core, run).remember(_UNSENT, [*run.memory.get(_UNSENT, ()), unsent])
        if self._sending(run):
            return
        # Steps wait for one another's sending too, so that a failure cancels none of it.
        for step in [step for step in run.steps.values() if _is_published(step)]:
            core.steps.end(run, step, "completed", step.output)
        if failed := run.memory.get(_UNSENT):
            name, _, report, error = failed[0]
            reason = (
                f"The report {report['title']!r} is published, but {name!r} could not send it: "
                f"{error['message']}\nA retry sends it without running the notebook again."
            )
            core.runs.end(run, "failed", reason)
        elif _RESENDING in run.memory:
            Control(core, run).remember(_RESENDING, None)
            core.reruns.resume(run)

    def send_again(self, run: Run) -> bool:
        """For a retry: whether there are reports to send before the run can go on."""
        if not (failed := run.memory.get(_UNSENT)):
            return False
        control = Control(self.core, run)
        control.remember(_UNSENT, None)
        control.remember(_RESENDING, True)
        for name, spec, report, _ in failed:
            self._send(run, name, spec, report)
        return True

    def holds_decider(self, run: Run) -> bool:
        return _RESENDING in run.memory

    def _send(self, run: Run, name: str, spec: JsonObject, report: JsonObject) -> None:
        self.core.steps.open(run, "action", name, f"Send {report['title']}", spec, report, None)

    def _sending(self, run: Run) -> bool:
        return any(map(sends_report, run.steps.values()))


def _is_published(step: Step) -> bool:
    return step.kind == "action" and "report" in step.spec and "output" not in (step.gating or ())
