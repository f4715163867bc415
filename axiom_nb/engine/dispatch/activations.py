"""Sends activations to workers, for the runs of workflows that are functions."""

from collections import OrderedDict
from dataclasses import dataclass, field

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.quarantine import Quarantine, RevisionKey
from axiom_nb.engine.dispatch.workers import Blocked, Delayed, Demand, Workers
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.outside_paths import OutsidePaths
from axiom_nb.model.contents import FunctionContent, WorkflowContent
from axiom_nb.model.limits import MIB
from axiom_nb.model.runs import Run
from axiom_nb.protocol.activations import Activation, StepResult
from axiom_nb.protocol.to_workers import ForgetRun
from axiom_nb.protocol.work import Isolation

# The most that the unanswered activations of one revision may carry.
_WINDOW_BYTES = 32 * MIB


@dataclass(slots=True)
class FunctionState:
    """What the engine knows about a run's function. If this is lost, the function is replayed."""

    run: Run
    # The worker that holds the suspended function, and the position of the last activation that it answered.
    worker: str | None = None
    answered: int | None = None
    # The position of the activation that the worker has yet to answer.
    sent: int | None = None
    # For the next activation.
    results: list[StepResult] = field(default_factory=list)
    has_history: bool = True
    is_in_solo: bool = False
    # The decisions with commands since it last waited for a person, an event or a timer.
    decisions: int = 0
    # The size of the next activation, and of the unanswered one.
    next_bytes: int = 0
    sent_bytes: int = 0
    next_has_files: bool = False
    # Set from when an activation is requested until it is answered.
    queue: "_Queue | None" = None

    @property
    def key(self) -> RevisionKey:
        return "workflow", self.run.start.workflow, self.run.state.revision


@dataclass(slots=True)
class _Queue:
    """The runs of one revision that need an activation."""

    key: RevisionKey
    ready: OrderedDict[int, FunctionState] = field(default_factory=OrderedDict)
    sent_bytes: int = 0
    waiting_for: str | None = None
    # Whether `ready` may hold runs of different priorities.
    has_priorities: bool = False

    def sort(self) -> None:
        self.ready = OrderedDict(
            sorted(self.ready.items(), key=lambda each: -(each[1].run.start.priority or 0))
        )


class Activations:
    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        workers: Workers,
        quarantine: Quarantine,
        changes: RunChanges,
        outside_paths: OutsidePaths,
    ) -> None:
        self._batch, self._workflows, self._workers = batch, workflows, workers
        self._quarantine, self._changes, self._outside_paths = quarantine, changes, outside_paths
        self._queues: dict[RevisionKey, _Queue] = {}
        # The queues that may have ready runs.
        self._to_assign: dict[RevisionKey, _Queue] = {}
        # Both are by run: those whose activation is unanswered, and those that no worker can take.
        self.unanswered: dict[int, FunctionState] = {}
        self._blocked: dict[int, FunctionState] = {}
        workers.changed.connect(self._reconsider)

    def request(self, state: FunctionState) -> None:
        """Does nothing if the run's activation is already queued or unanswered."""
        run = state.run
        if state.queue is None and (n := run.state.n) not in self._blocked:
            key: RevisionKey = "workflow", run.start.workflow, run.state.revision
            if (queue := self._to_assign.get(key)) is None:
                queue = self._to_assign[key] = self._queues.setdefault(key, _Queue(key))
            queue.ready[n], state.queue = state, queue
            if run.start.priority:
                queue.has_priorities = True

    def withdraw(self, state: FunctionState) -> None:
        """The run's activation has been answered, or is no longer wanted."""
        n = state.run.state.n
        if state.queue is None:
            self._blocked.pop(n, None)
        elif self.unanswered.pop(n, None):
            state.queue.sent_bytes -= state.sent_bytes
            if state.is_in_solo:
                self._workers.job_done(state.worker or "", n)
        else:
            del state.queue.ready[n]
        state.queue = state.sent = None

    def stop_counting(self, state: FunctionState) -> None:
        """A stalled activation must not keep the others of its revision from being sent."""
        assert state.queue is not None
        state.queue.sent_bytes -= state.sent_bytes
        state.sent_bytes = 0

    def under_way(self) -> dict[int, int]:
        """By run, a number that identifies its queued or unanswered activation."""
        groups = self.unanswered, *(queue.ready for queue in self._to_assign.values())
        return {n: state.sent or n for group in groups for n, state in group.items()}

    def backlog(self) -> int:
        return sum(len(queue.ready) for queue in self._to_assign.values()) + len(self.unanswered)

    def backlog_bytes(self) -> int:
        """Counts only the queues whose window is full. In the others, the activations are few or small."""
        full = (queue for queue in self._to_assign.values() if queue.sent_bytes >= _WINDOW_BYTES)
        return sum(state.next_bytes for queue in full for state in queue.ready.values())

    def assign(self) -> None:
        for queue in list(self._to_assign.values()):
            if queue.ready:
                self._assign(queue)
            if not queue.ready:
                del self._to_assign[queue.key]

    def _reconsider(self) -> None:
        self._queues = {key: q for key, q in self._queues.items() if key in self._to_assign or q.sent_bytes}
        blocked, self._blocked = self._blocked, {}
        for state in blocked.values():
            self.request(state)

    def _assign(self, queue: _Queue) -> None:
        _, name, revision = queue.key
        content = self._workflows.revision(name, revision)
        assert isinstance(content, FunctionContent)
        isolation = self._quarantine.isolation(queue.key, content)
        demand = Demand(queue.key, self._workflows.by_name[name], content, isolation)
        if queue.has_priorities:
            queue.sort()
        while queue.ready:
            found = self._workers.choose(demand, len(queue.ready))
            if isinstance(found, Blocked):
                return self._block(queue, found.reason)
            if isinstance(found, Delayed) or queue.sent_bytes >= _WINDOW_BYTES:
                ahead = f"the runs of {name!r} that are ahead of it"
                queue.waiting_for = found.waiting_for if isinstance(found, Delayed) else ahead
                return None
            while queue.ready and queue.sent_bytes < _WINDOW_BYTES:
                n, state = queue.ready.popitem(last=False)
                self._send(queue, state, found.id, isolation)
                if isolation == "solo":
                    found.jobs.add(n)
                    break
        return None

    def _block(self, queue: _Queue, reason: str) -> None:
        for n, state in queue.ready.items():
            self._blocked[n], state.queue, state.run.blocks[n] = state, None, reason
            self._changes.touch(state.run)
        queue.ready.clear()

    def _send(self, queue: _Queue, state: FunctionState, worker: str, isolation: Isolation | None) -> None:
        batch, run = self._batch, state.run
        start, memory = run.start, run.memory
        self.unanswered[start.n] = state
        position = state.sent = batch.next_n()
        if start.n in run.blocks:
            del run.blocks[start.n]
            self._changes.touch(run)
        if self._outside_paths.messages:
            self._outside_paths.warn_run(run, state.key)
        version = memory.get("first_version") or run.state.version or ""
        after = state.answered if state.worker == worker else None
        activation = Activation(
            start.n, start.workflow, run.state.revision, version, position, after, state.results,
            memory.get("rewind"), isolation, size_bytes=state.next_bytes, has_files=state.next_has_files,
        )  # fmt: skip
        if not state.has_history:
            activation.opening = {
                "run_id": start.id,
                "context": dict(run.context),
                "seed": start.id,
                "started_at": start.started_at,
                "inputs": start.inputs,
                "rules": start.rules,
            }
        if state.worker and state.worker != worker:
            batch.send(state.worker, ForgetRun(start.workflow, start.n))
        queue.sent_bytes += state.next_bytes
        state.worker, state.results, state.is_in_solo = worker, [], isolation == "solo"
        state.sent_bytes, state.next_bytes, state.next_has_files = state.next_bytes, 0, False
        batch.messages[worker].append(activation)
