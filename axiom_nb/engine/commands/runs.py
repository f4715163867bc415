"""Starts and cancels runs at a user's request, and shows the state of those in memory."""

from uuid import NAMESPACE_URL, uuid5

from msgspec.structs import asdict

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.events.ledger import Ledger
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.refresh import note_refresh
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.model.contents import WorkflowContent
from axiom_nb.model.errors import Conflict, NotFound
from axiom_nb.model.runs import RunStart, RunState
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import CancelRun, RecordPruning, StartRun
from axiom_nb.protocol.queries import PeekRunContext, PeekRunState


class RunCommands:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        runs: Runs,
        log: EventLog,
        ledger: Ledger,
    ) -> None:
        self._batch, self._workflows, self._cache = batch, workflows, cache
        self._changes, self._runs, self._log, self._ledger = changes, runs, log, ledger

    def start(self, command: StartRun) -> RunStart:
        workflow, key = command.workflow, command.key
        self._batch.require_short_chain(f"Starting {workflow!r}", command.depth)
        id = None if key is None else str(uuid5(NAMESPACE_URL, f"axiom-nb:run:{key}"))
        if run := self._cache.find(id) if id else None:
            if run.start.workflow != self.workflow_id(workflow):
                raise Conflict(
                    f"The id {key!r} has started the run {id} of {run.start.workflow!r}. "
                    f"Give {workflow!r} an id of its own."
                )
            return run.start
        event = self._log.identified(command.event.id, command.event.source) if command.event else None
        run = self._runs.create(
            workflow, command.subject, command.inputs, event=event, id=id, title=command.title,
            labels=command.labels,
        )  # fmt: skip
        run.state.depth = max(run.state.depth, command.depth)
        if command.refresh:
            note_refresh(self._changes, run, True)
        if command.priority is not None:
            run.start.priority = command.priority
        if event:
            self._ledger.record(event, None, "started", run, "It was started by hand.")
        return run.start

    def cancel(self, command: CancelRun) -> None:
        run = self._cache.require(command.id)
        if run.active:
            self._runs.end(run, "cancelled", command.reason)
        elif (status := run.state.status) != "cancelled":
            raise Conflict(f"The run {command.id} has already {status}, so there is nothing to cancel.")

    def record_pruning(self, command: RecordPruning) -> None:
        row = asdict(command.counts) | {"pruned_at": self._batch.now}
        self._batch.facts.put("prunings", self._batch.next_n(), row)

    def peek_state(self, query: PeekRunState) -> RunState | None:
        """The state is not copied, so the caller sees it as it is when this batch commits."""
        return run.state if (run := self._cache.in_memory(query.id)) else None

    def peek_context(self, query: PeekRunContext) -> JsonObject | None:
        return dict(run.context) if (run := self._cache.in_memory(query.id)) else None

    def workflow_id(self, name: str) -> str:
        try:
            return self._workflows.require(name).name
        except NotFound:
            return name
