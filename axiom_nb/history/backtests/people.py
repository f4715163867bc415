"""Stands in for the people who would answer a backtest's tasks and gates."""

from collections import Counter
from typing import NamedTuple

from axiom_nb.history.backtests.script import NO_STUB, Script, cut_short, unrecorded
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.steps import Step
from axiom_nb.model.times import instant_us
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import AnswerTask, RejectTask, Who
from axiom_nb.protocol.work import Job
from axiom_nb.services.tasks import run_mapping


class _Answer(NamedTuple):
    by: str
    rejects: bool = False
    reason: str | None = None
    values: Json = None
    outcome: str | None = None


class People:
    def __init__(self, script: Script) -> None:
        self._script, self._sim, self._core = script, script.sim, script.sim.core
        # An action's step can have several gates, one after another.
        self._asked: Counter[int] = Counter()

    def ask(self, task: Task) -> None:
        if task.ended_at is not None:
            return None
        script, run = self._script, self._core.parts.cache[task.run]
        step = run.steps[task.step]
        self._asked[step.n] += 1
        if (stub := script.stub_for(step)) is not NO_STUB:
            return self._answer_by_stub(run, step, task, {} if task.gate else stub)
        if task.gate and step.spec.action in script.live:
            return self._block(task, f"{step.name!r} has a gate, and a backtest asks nobody. Give it a stub.")
        recording = script.recordings.of(run, step)
        alike = [real for real in recording.tasks if _when(real) == _when(task)] if recording else []
        if not alike:
            return self._block(task, f"{unrecorded(run, step, 'answer to')}.")
        return self._replay(step, task, alike[min(self._asked[step.n], len(alike)) - 1])

    def _answer_by_stub(self, run: Run, step: Step, task: Task, stub: object) -> None:
        job: Job = {
            "id": task.n, "kind": "action", "name": step.name, "revision": 1, "inputs": task.shown or {},
            "attempt": 1, "idempotency_key": task.id, "timed": False, "run_id": run.start.id,
            "step": step.name, "subject": run.start.subject, "subject_id": run.start.about["subject"]["id"],
        }  # fmt: skip
        error = (outcome := self._script.code.stub(stub, job)).get("error")
        reason = (error["message"] or error["type"]) if error else None
        for by in [f"stub {n + 1}" for n in range(task.quorum["of"])] if task.quorum else ["stub"]:
            self._answer(task, _Answer(by, bool(error), reason, outcome.get("output")))

    def _replay(self, step: Step, task: Task, real: Task) -> None:
        """The answers go to the task as it is now, so its form, mapping and quorum apply."""
        for at, answer in _answers(real):
            self._script.borrow(answer.values)
            self._script.later(at - real.created_at, self._answer, task, answer)
        if real.ended_at is not None:
            took_us = real.ended_at - real.created_at
            self._script.later(took_us + 1, self._block, task, cut_short(step, took_us))

    def _answer(self, task: Task, answer: _Answer) -> None:
        if not self._is_waiting(task):
            return
        who = Who(answer.by, groups=None, named=False)
        command = AnswerTask(task.id, {} if answer.values is None else answer.values, answer.outcome, who)
        try:
            if answer.rejects:
                self._sim.command(RejectTask(task.id, answer.reason, who))
            elif mapping := self._sim.command(command):
                command.mapped = run_mapping(mapping, self._core.batch.limits)
                self._sim.command(command)
        except AxiomError as refusal:
            self._block(task, f"The answer of {answer.by} does not fit {task.title!r}. {refusal}")

    def _block(self, task: Task, reason: str) -> None:
        if self._is_waiting(task):
            self._script.block(self._core.parts.cache[task.run].steps[task.step], reason)

    def _is_waiting(self, task: Task) -> bool:
        return task.ended_at is None and task.step not in self._core.parts.cache[task.run].blocks


def _when(task: Task) -> str | None:
    return task.gate["when"] if task.gate else None


def _answers(task: Task) -> list[tuple[int, _Answer]]:
    if task.quorum:
        return [
            (
                instant_us(vote["at"]),
                _Answer(vote["by"] or f"nobody {n}", vote["vote"] == "reject", vote["reason"]),
            )
            for n, vote in enumerate(task.votes, 1)
        ]
    if task.ended_at is None or task.status in ("expired", "cancelled"):
        return []
    rejects = task.status == "rejected" or (task.status == "faulted" and task.answers is None)
    return [
        (
            task.ended_at,
            _Answer(task.assignee or "somebody", rejects, task.reason, task.answers, task.outcome),
        )
    ]
