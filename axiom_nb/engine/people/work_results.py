"""Events from the work service. Each gets a row in the ledger, and may answer a task.

They reach no subscription and no wait, and no other event comes here, so `ax.emit` can never answer a task.
"""

from typing import cast

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.ledger import Ledger, LedgerOutcome
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.people.answers import AlreadyVoted, Answer, Answers, MappingNeeded, Verdict
from axiom_nb.engine.people.outbox import Outbox
from axiom_nb.engine.people.records import TaskRecords, require_candidate
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.model.errors import InvalidAnswer, NotACandidate, TaskClosed
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.values import Json
from axiom_nb.protocol.casehub import PREFIX, RESULTS, TEXT_CHARACTERS, VERDICTS, Result
from axiom_nb.protocol.commands import ApplyWorkResults, ResultsApplied

# A service that answers every item under one name would otherwise be sent new ones for ever.
_MOST_REISSUES = 100

# The ledger's outcome and detail.
_Entry = tuple[LedgerOutcome, str]


class WorkResults:
    def __init__(
        self,
        batch: Batch,
        cache: RunCache,
        log: EventLog,
        ledger: Ledger,
        records: TaskRecords,
        outbox: Outbox,
        answers: Answers,
    ) -> None:
        self._batch, self._cache, self._log, self._ledger = batch, cache, log, ledger
        self._records, self._outbox, self._answers = records, outbox, answers

    def apply(self, command: ApplyWorkResults) -> ResultsApplied:
        log, results, accepted = self._log, command.results, 0
        log.read_ahead(result["id"] for result in results)
        self._records.read_ahead([result["caller_ref"] for result in results if "caller_ref" in result])
        for index, result in enumerate(results):
            if not log.has_seen(RESULTS + result["source"], result["id"]):
                try:
                    self._take(result)
                except MappingNeeded as needed:
                    return ResultsApplied(index, accepted, needed.request)
                accepted += 1
                self._batch.run_deferred()
        return ResultsApplied(len(results), accepted, None)

    def _take(self, result: Result) -> None:
        run = None
        if isinstance(found := self._task_of(result), Task):
            run, (outcome, detail) = self._cache[found.run], self._apply(found, result)
        else:
            outcome, detail = found
        event = self._log.draft(
            {
                "source": RESULTS + result["source"],
                "type": result["type"],
                "id": result["id"],
                "payload": result["data"] or {},
                "time": result["time"],
                "actor": result.get("by"),
                "ref": run.start.subject if run else None,
            }
        )
        self._log.add(event)
        self._ledger.record(event, None, outcome, run, detail)

    def _task_of(self, result: Result) -> Task | _Entry:
        service, tenant = self._outbox.service, result["tenant"]
        if not tenant:
            return "failed", "It has no tenancyid."
        if service is None or tenant != service.tenant:
            return "no-match", f"It is for the tenant {str(tenant)[:200]!r}, which is not this home's."
        if fault := result.get("fault"):
            return "failed", fault
        return self._records.of_item(result["caller_ref"]) or ("no-match", "No task has its callerRef.")

    def _apply(self, task: Task, result: Result) -> _Entry:
        ref, kind = result["caller_ref"], result["type"].removeprefix(PREFIX)
        try:
            run, task = self._records.require_open(task)
        except TaskClosed as closed:
            return "skipped", str(closed)
        self._outbox.arrived(ref)
        if not task.items[ref]:
            return "skipped", "Its work item has already been answered, so nothing was changed."
        if kind not in VERDICTS:
            self._records.add_history(task, kind[:200], result["by"], result["reason"])
            return "skipped", f"It answers nothing, and was added to the history of {task.title!r}."
        answer = Answer(
            cast(Verdict, VERDICTS[kind]), result["by"], _values(task, result["resolution"]),
            result["outcome"], result["reason"], result.get("mapped"),
        )  # fmt: skip
        try:
            self._check_actor(task, answer)
            self._answers.apply(run, task, answer)
        except (InvalidAnswer, NotACandidate, AlreadyVoted) as refusal:
            self._records.add_history(task, "refused", answer.by, cause := str(refusal)[:TEXT_CHARACTERS])
            outcome: LedgerOutcome = "skipped" if isinstance(refusal, AlreadyVoted) else "failed"
            return outcome, f"{cause} {self._reissue(run, task, ref)}" if task.quorum else cause
        task.items = task.items | {ref: False}
        return "resumed", f"The {task.kind} {task.title!r} " + (
            f"is {task.status}." if task.ended_at else "has one more vote."
        )

    def _check_actor(self, task: Task, answer: Answer) -> None:
        """Groups are for the service to check, since only it knows who is in them."""
        if answer.verdict not in ("completed", "rejected"):
            return
        if answer.by is not None:
            require_candidate(task, answer.by, None)
        elif task.quorum:
            raise InvalidAnswer("A vote must name its actor.")

    def _reissue(self, run: Run, task: Task, ref: str) -> str:
        """The refused answer used up its work item, and without a new one the vote might never be decided."""
        assert task.quorum is not None
        task.items = task.items | {ref: False}
        if len(task.items) >= task.quorum["of"] + _MOST_REISSUES:
            reason = f"{_MOST_REISSUES} work items have been issued again already."
            self._answers.apply(run, task, Answer("faulted", reason=reason))
            return f"{reason} This one counts against."
        self._outbox.issue(run, task)
        self._records.keep(run, task)
        return "Its work item is issued again."


def _values(task: Task, resolution: Json) -> Json:
    """Plain text counts as a remark, which is enough for a task without a form. Broken JSON does not."""
    if isinstance(resolution, str):
        is_remark = not task.form and not resolution.lstrip().startswith(("{", "["))
        return {} if is_remark or not resolution.strip() else resolution
    return {} if resolution is None else resolution
