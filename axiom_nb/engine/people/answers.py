"""Every answer to a task or a gate is checked and takes effect here, however it arrived."""

from typing import Literal

from msgspec import Struct

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.people.records import TaskRecords
from axiom_nb.engine.people.tasks import Tasks
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.runs.steps import Steps, timed_out
from axiom_nb.engine.signals import Signal
from axiom_nb.model.data.fields import checked_answers, refused_by_schema, renamed
from axiom_nb.model.errors import Conflict, InvalidAnswer
from axiom_nb.model.people.conflicts import TaskFaulted, resolved
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.steps import Failure, Step, failure
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import MappingRequest

Verdict = Literal["completed", "rejected", "expired", "cancelled", "faulted"]

_GATE_VERDICTS: dict[Verdict, Verdict] = {"cancelled": "rejected", "faulted": "expired"}


class Answer(Struct):
    verdict: Verdict
    by: str | None = None
    values: Json = None
    outcome: str | None = None
    reason: str | None = None
    # What the caller found after `MappingNeeded`. See `AnswerTask.mapped`.
    mapped: JsonObject | None = None


class MappingNeeded(Exception):
    """The caller must check a schema or run a jq program, and then answer again with the result."""

    def __init__(self, request: MappingRequest) -> None:
        self.request = request


class AlreadyVoted(Conflict):
    """One person has one vote."""


class Answers:
    def __init__(
        self, batch: Batch, records: TaskRecords, tasks: Tasks, runs: Runs, steps: Steps, changes: RunChanges
    ) -> None:
        self._batch, self._records, self._tasks = batch, records, tasks
        self._runs, self._steps, self._changes = runs, steps, changes
        self.gate_approved: Signal[[Run, Step, Task]] = Signal()

    def apply(self, run: Run, task: Task, answer: Answer) -> None:
        """If it raises, nothing has changed."""
        if task.quorum:
            self._vote(run, task, task.quorum, answer)
        elif task.gate:
            answer.outcome = {"completed": "approve", "rejected": "reject"}.get(answer.verdict)
            self._end_gate(run, task, answer)
        elif answer.verdict == "completed":
            self._complete(run, task, answer)
        else:
            self._fail(run, task, answer)

    def expire(self, run: Run, task: Task) -> None:
        if task.gate:
            self._end_gate(run, task, Answer("expired", reason="Its time ran out."))
        elif task.quorum and not run.steps[task.step].spec.timeout_edge:
            self.close_vote(run, task, "expired")
        else:
            self._fail(run, task, Answer("expired"))

    def _complete(self, run: Run, task: Task, answer: Answer) -> None:
        spec: TaskSpec = run.steps[task.step].spec
        values = answer.values = _checked(task, answer)
        if task.outcomes:
            answer.outcome = values["outcome"]
        if answer.mapped is None and (spec.mapping is not None or spec.schema):
            raise MappingNeeded({"schema": spec.schema, "program": spec.mapping, "value": values})
        if answer.mapped and "faults" in answer.mapped:
            raise refused_by_schema(answer.mapped["faults"])
        if not answer.mapped:
            return self._write(run, task, answer, values, renamed(values, task.form))
        if "error" in answer.mapped:
            return self._fault(run, task, answer, TaskFaulted(answer.mapped["error"]))
        return self._write(run, task, answer, answer.mapped["values"], answer.mapped["values"])

    def _write(self, run: Run, task: Task, answer: Answer, output: JsonObject, writes: JsonObject) -> None:
        """Checks that `writes` can go into the context, and completes the step. The decider writes them."""
        step: Step[TaskSpec] = run.steps[task.step]
        if step.spec.conflict:
            try:
                resolved(writes, self._runs.context_for(run, step), step.spec.conflict)
            except TaskFaulted as fault:
                return self._fault(run, task, answer, fault)
        return self._steps.end(run, self._end(run, task, answer), "completed", output)

    def _fault(self, run: Run, task: Task, answer: Answer, fault: TaskFaulted) -> None:
        answer.verdict, answer.reason = "faulted", str(fault)
        self._steps.end(run, self._end(run, task, answer), "failed", error=failure(fault))

    def _fail(self, run: Run, task: Task, answer: Answer) -> None:
        answer.values = None
        step = self._end(run, task, answer)
        if answer.verdict != "expired":
            self._steps.end(run, step, "failed", error=_failure(f"Task{answer.verdict.title()}", task))
        elif task.due_at is not None and task.due_at <= self._batch.now:
            self._steps.end(run, step, "timed-out", error=timed_out(step, step.spec.timeout_us))
        else:
            self._steps.end(run, step, "timed-out", error=_failure("StepTimeout", task))

    def _end_gate(self, run: Run, task: Task, answer: Answer) -> None:
        answer.verdict, answer.values = _GATE_VERDICTS.get(answer.verdict, answer.verdict), None
        step = self._end(run, task, answer)
        if answer.verdict == "completed":
            self.gate_approved.send(run, step, task)
        else:
            self._steps.end(run, step, "failed", error=_failure(f"Gate{answer.verdict.title()}", task))

    def _vote(self, run: Run, task: Task, quorum: JsonObject, answer: Answer) -> None:
        # A work item that expires or is cancelled counts as a rejection, but not as any person's vote.
        by = answer.by if answer.verdict in ("completed", "rejected") else None
        if by is not None and any(vote["by"] == by for vote in task.votes):
            raise AlreadyVoted(f"{by} has already voted on {task.title!r}, and each person has one vote.")
        vote = "approve" if answer.verdict == "completed" else "reject"
        reason = answer.reason or (None if by else f"A work item was {answer.verdict}.")
        task.votes = [*task.votes, {"by": by, "vote": vote, "reason": reason, "at": to_iso(self._batch.now)}]
        self._records.save(task)
        approvals = sum(vote["vote"] == "approve" for vote in task.votes)
        if approvals >= quorum["required"]:
            self.close_vote(run, task, "completed")
        elif len(task.votes) - approvals > quorum["of"] - quorum["required"] or nobody_can_vote(task):
            lapsed = all(vote["by"] is None for vote in task.votes if vote["vote"] == "reject")
            self.close_vote(run, task, "expired" if lapsed and answer.verdict == "expired" else "rejected")

    def close_vote(self, run: Run, task: Task, verdict: Verdict) -> None:
        against = [vote for vote in task.votes if vote["vote"] == "reject"]
        reasons = "; ".join(": ".join(filter(None, (vote["by"], vote["reason"]))) for vote in against)
        approved = verdict == "completed"
        answer = Answer(verdict, outcome="approve" if approved else "reject")
        answer.reason = None if approved else reasons or None
        if task.gate:
            return self._end_gate(run, task, answer)
        votes = [{key: vote[key] for key in ("by", "vote", "reason")} for vote in task.votes]
        answer.values = {"approved": approved, "votes": votes}
        return self._write(run, task, answer, answer.values, answer.values)

    def _end(self, run: Run, task: Task, answer: Answer) -> Step:
        task.assignee = answer.by or task.assignee
        task.answers, task.outcome, task.reason = answer.values, answer.outcome, answer.reason
        self._tasks.end(run, task, answer.verdict, answer.by)
        self._changes.restart_chain(run)
        return run.steps[task.step]


def _checked(task: Task, answer: Answer) -> JsonObject:
    """With outcomes, the chosen one is the field `outcome`, whether or not the form has such a field."""
    values, form = answer.values, task.form
    if task.outcomes:
        if isinstance(values, dict) and answer.outcome is not None:
            values = values | {"outcome": answer.outcome}
        options = [{"value": outcome} for outcome in task.outcomes]
        own = next((field for field in form if field["name"] == "outcome"), {"name": "outcome"})
        form = [*(field for field in form if field is not own), {**own, "required": True, "options": options}]  # type: ignore[typeddict-item]
    return checked_answers(values, form, only_these=bool(task.form))


def nobody_can_vote(task: Task) -> bool:
    """Whether all of the named voters have voted. That can happen early if they are fewer than `of`."""
    if task.groups or not task.users or (task.escalate_to and task.claim_due_at):
        return False
    return set(task.users) <= {*task.excluded, *(vote["by"] for vote in task.votes)}


def as_vote(task: Task, answer: Answer) -> Answer:
    """Reads an answer to a gate or a quorum as a vote. An answer such as {'ok': False} must not approve."""
    if answer.values != {} or answer.outcome not in (None, "approve", "reject"):
        raise InvalidAnswer(f"{task.title!r} has no form and no other outcomes: approve it or reject it.")
    return Answer("rejected" if answer.outcome == "reject" else "completed", answer.by)


def _failure(kind: str, task: Task) -> Failure:
    what = f"the gate {task.title!r}" if task.gate else repr(task.title)
    if task.status == "rejected" and task.assignee:
        message = f"{task.assignee} rejected {what}"
    else:
        how = task.status if task.status in ("expired", "faulted") else f"was {task.status}"
        message = f"{'The gate' if task.gate else 'The task'} {task.title!r} {how}"
    return {"type": kind, "message": f"{message}: {task.reason}" if task.reason else f"{message}."}
