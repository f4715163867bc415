"""Events from the work service. Each gets a ledger row, and those that answer a task go to the applier.

They reach no subscription and no wait, and no other event comes here, so `emit` can never answer a task.
"""

from typing import cast

from axiom_nb.engine.answers import AlreadyVoted, Answer, MappingNeeded, Verdict
from axiom_nb.engine.part import Part, command
from axiom_nb.model.errors import InvalidAnswer, NotACandidate, TaskClosed
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.casehub import PREFIX, RESULTS, TEXT_CHARACTERS, VERDICTS, Result

# A service that answers every item under one name would otherwise be sent new ones for ever.
_MOST_REISSUES = 100

# The ledger's outcome and detail.
_Entry = tuple[str, str]


class WorkResults(Part):
    @command
    def work_results(self, results: list[Result]) -> JsonObject:
        """Applies them in order. It stops before one whose mapping has yet to be run, and asks for that."""
        log, accepted = self.core.event_log, 0
        log.read_ahead(result["id"] for result in results)
        self.core.tasks.read_ahead([result["caller_ref"] for result in results if "caller_ref" in result])
        for index, result in enumerate(results):
            if not log.has_seen(RESULTS + result["source"], result["id"]):
                try:
                    self._take(result)
                except MappingNeeded as needed:
                    return {"done": index, "accepted": accepted, "mapping": needed.request}
                accepted += 1
                self.core.catch_up()
        return {"done": len(results), "accepted": accepted, "mapping": None}

    def _take(self, result: Result) -> None:
        core, run = self.core, None
        if isinstance(found := self._task_of(result), Task):
            run, (outcome, detail) = core.cache[found.run], self._apply(found, result)
        else:
            outcome, detail = found
        event = core.routing.make(
            {"source": RESULTS + result["source"], "type": result["type"], "id": result["id"]}
            | {"payload": result["data"] or {}, "time": result["time"], "actor": result.get("by")}  # type: ignore[arg-type]
        )
        event.n, event.ref = core.next_n(), run.start.subject if run else None
        core.event_log.add(event)
        core.routing.record(event, None, outcome, run, detail)

    def _task_of(self, result: Result) -> Task | _Entry:
        service, tenant = self.core.outbox.service, result["tenant"]
        if not tenant:
            return "failed", "It has no tenancyid."
        if service is None or tenant != service.tenant:
            return "no-match", f"It is for the tenant {str(tenant)[:200]!r}, which is not this home's."
        if fault := result.get("fault"):
            return "failed", fault
        return self.core.tasks.of_item(result["caller_ref"]) or ("no-match", "No task has its callerRef.")

    def _apply(self, task: Task, result: Result) -> _Entry:
        core, ref, kind = self.core, result["caller_ref"], result["type"].removeprefix(PREFIX)
        try:
            run, task = core.tasks.still_open(task)
        except TaskClosed as closed:
            return "skipped", str(closed)
        core.outbox.arrived(ref)
        if not task.items[ref]:
            return "skipped", "Its work item has already been answered, so nothing was changed."
        if kind not in VERDICTS:
            core.tasks.note(task, kind[:200], result["by"], result["reason"])
            return "skipped", f"It answers nothing, and was added to the history of {task.title!r}."
        answer = Answer(
            cast(Verdict, VERDICTS[kind]), result["by"], _values(task, result["resolution"]),
            result["outcome"], result["reason"], result.get("mapped"),
        )  # fmt: skip
        try:
            self._check_actor(task, answer)
            core.answers.apply(run, task, answer)
        except (InvalidAnswer, NotACandidate, AlreadyVoted) as refusal:
            core.tasks.note(task, "refused", answer.by, cause := str(refusal)[:TEXT_CHARACTERS])
            outcome = "skipped" if isinstance(refusal, AlreadyVoted) else "failed"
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
            self.core.tasks.require_candidate(task, answer.by, None)
        elif task.quorum:
            raise InvalidAnswer("A vote must name its actor.")

    def _reissue(self, run: Run, task: Task, ref: str) -> str:
        """The item is spent, and without another the quorum might never be decided."""
        assert task.quorum is not None
        task.items = task.items | {ref: False}
        if len(task.items) >= task.quorum["of"] + _MOST_REISSUES:
            reason = f"{_MOST_REISSUES} work items have been issued again already."
            self.core.answers.apply(run, task, Answer("faulted", reason=reason))
            return f"{reason} This one counts against."
        self.core.outbox.issue(run, task)
        self.core.tasks.keep(run, task)
        return "Its work item is issued again."


def _values(task: Task, resolution: Json) -> Json:
    """Plain text is a remark, which will do for a task without a form. Broken JSON is not one."""
    if isinstance(resolution, str):
        is_remark = not task.form and not resolution.lstrip().startswith(("{", "["))
        return {} if is_remark or not resolution.strip() else resolution
    return {} if resolution is None else resolution
