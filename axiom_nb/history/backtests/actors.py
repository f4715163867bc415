"""Stands in for the workers that would run a backtest's actions."""

from axiom_nb.history.backtests.recordings import Recording
from axiom_nb.history.backtests.script import NO_STUB, Script, cut_short, unrecorded
from axiom_nb.history.backtests.user_code import WORKER
from axiom_nb.model.notebook_workflows import SEGMENT_KEY, what_cells_got
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json
from axiom_nb.protocol.from_workers import ReportJobs
from axiom_nb.protocol.work import Job, Outcome


class Actors:
    def __init__(self, script: Script) -> None:
        self._script, self._sim, self._parts = script, script.sim, script.sim.core.parts

    def take(self, job: Job) -> None:
        script, run = self._script, self._parts.cache.require(job["run_id"])
        if not (step := self._step_of(job)):
            return None
        if (stub := script.stub_for(step)) is not NO_STUB:
            return self._end_at_once(job, script.code.stub(stub, job))
        if job["name"] in script.live:
            if (outcome := script.code.perform(job)).get("declined"):
                return self._block(job, f"{job['name']!r} could not be run here. Give it a stub.")
            return self._end_at_once(job, outcome)
        recording = script.recordings.of(run, step)
        if SEGMENT_KEY in job["inputs"] and not _had_the_same(recording, step):
            return self._block(job, _unrecorded_cells(run))
        # A step of a fork has a result and no attempt.
        if recording and (recording.attempts or recording.step.status == "completed"):
            return self._replay(job, step, recording)
        return self._block(job, f"{unrecorded(run, step, 'result of')}, or live=[{job['name']!r}].")

    def stop(self, id: int) -> None:
        self._report(id, {"declined": True})

    def _replay(self, job: Job, step: Step, recording: Recording) -> None:
        """Attempts beyond the recorded ones repeat the last recorded attempt."""
        script, outcome = self._script, Outcome(output=_output(recording))
        script.borrow(outcome["output"])
        if not recording.attempts:
            return self._report(job["id"], outcome)
        real = recording.attempts[min(step.attempt, len(recording.attempts)) - 1]
        started_at = real.started_at or real.queued_at
        if job["timed"] or self._has_rate(job):
            script.later(started_at - real.queued_at, self._began, job["id"])
        if real.ended_at is None:
            return None
        took_us = real.ended_at - real.queued_at
        if real.outcome not in ("completed", "failed"):
            return script.later(took_us + 1, self._block, job, cut_short(step, took_us))
        outcome = {"error": real.error} if real.error else outcome
        return script.later(took_us, self._report, job["id"], outcome, real.ended_at - started_at)

    def _step_of(self, job: Job) -> Step | None:
        """None once the job's outcome no longer counts."""
        if (attempt := self._parts.attempts.running(job["id"])) and attempt.run and attempt.step_n:
            return self._parts.cache[attempt.run].steps[attempt.step_n]
        return None

    def _has_rate(self, job: Job) -> bool:
        """A rate counts only the attempts that are reported to have begun."""
        return ("action", job["name"]) in self._parts.rates.limits

    def _end_at_once(self, job: Job, outcome: Outcome) -> None:
        if self._has_rate(job):
            self._began(job["id"])
        self._report(job["id"], outcome)

    def _began(self, id: int) -> None:
        self._sim.command(ReportJobs(WORKER, began=[id], outcomes=[]))

    def _report(self, id: int, outcome: Outcome, took_us: int = 0) -> None:
        self._sim.command(ReportJobs(WORKER, began=[], outcomes=[(id, took_us, outcome)]))

    def _block(self, job: Job, reason: str) -> None:
        if step := self._step_of(job):
            self._parts.attempts.withdraw(("action", job["name"]), step.n, "cancelled")
            self._script.block(step, reason)


def _output(recording: Recording) -> Json:
    """If a gate never approved the output, only the gate's task has it."""
    withheld = [task.shown for task in recording.tasks if task.gate and task.gate["when"] == "after"]
    return withheld[0] if withheld and recording.step.status != "completed" else recording.step.output


def _had_the_same(recording: Recording | None, segment: Step) -> bool:
    """What the cells did with other inputs, answers or code says nothing of what they would do now."""
    return recording is not None and what_cells_got(recording.step.input) == what_cells_got(segment.input)


def _unrecorded_cells(run: Run) -> str:
    return (
        f"The home has no run of this notebook for {run.start.subject!r} with the same cells, inputs and "
        f"answers. To run the cells, give live=[{run.start.workflow!r}]."
    )
