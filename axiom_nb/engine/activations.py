"""Hands the turns of function runs to workers."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.engine.quarantine import RevisionKey
from axiom_nb.engine.worker_registry import Blocked, Delayed, Demand
from axiom_nb.model.limits import MIB
from axiom_nb.model.runs import Run
from axiom_nb.protocol.activations import Activation, StepResult
from axiom_nb.protocol.work import Isolation

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# What the unanswered turns of one revision may carry.
_WINDOW_BYTES = 32 * MIB


@dataclass(slots=True)
class Body:
    """What is known of a run's body. None of it is stored: without it, the body is replayed."""

    run: Run
    # The worker that has it parked, and the position of the last turn that it answered.
    worker: str | None = None
    after: int | None = None
    # The position of the turn that it has yet to answer.
    asked: int | None = None
    endings: list[StepResult] = field(default_factory=list)
    has_history: bool = True
    is_in_solo: bool = False
    # Since it last waited for a person, an event or a timer.
    moves: int = 0
    # What its next turn carries, and what the unanswered one counts for.
    next_bytes: int = 0
    asked_bytes: int = 0
    # Set from when it is ready until its turn is answered.
    queue: "_Queue | None" = None

    @property
    def key(self) -> RevisionKey:
        return "workflow", self.run.start.workflow, self.run.state.revision


@dataclass(slots=True)
class _Queue:
    """The turns of one revision."""

    key: RevisionKey
    ready: OrderedDict[int, Body] = field(default_factory=OrderedDict)
    asked_bytes: int = 0
    waiting_for: str | None = None


class Activations(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._queues: dict[RevisionKey, _Queue] = {}
        # The queues that have had a ready body since they were last looked at.
        self._to_assign: dict[RevisionKey, _Queue] = {}
        self.asked: dict[int, Body] = {}
        # For want of a worker.
        self._blocked: dict[int, Body] = {}

    def request(self, body: Body) -> None:
        """Does nothing if it has a turn coming, or one to answer."""
        if body.queue is None and body.run.state.n not in self._blocked:
            queue = self._queues.get(key := body.key) or self._queues.setdefault(key, _Queue(key))
            queue.ready[body.run.state.n] = body
            body.queue = self._to_assign[key] = queue

    def withdraw(self, body: Body) -> None:
        """Its turn has been answered, or is no longer wanted."""
        n = body.run.state.n
        if body.queue is None:
            self._blocked.pop(n, None)
        elif self.asked.pop(n, None):
            body.queue.asked_bytes -= body.asked_bytes
            if body.is_in_solo:
                self.core.registry.job_done(body.worker or "", n)
        else:
            del body.queue.ready[n]
        body.queue = body.asked = None

    def leave_window(self, body: Body) -> None:
        """A turn that has stalled must not keep others from being sent."""
        assert body.queue is not None
        body.queue.asked_bytes -= body.asked_bytes
        body.asked_bytes = 0

    def reconsider(self) -> None:
        self._queues = {key: queue for key, queue in self._queues.items() if queue.ready or queue.asked_bytes}
        blocked, self._blocked = self._blocked, {}
        for body in blocked.values():
            self.request(body)

    def ready(self) -> list[OrderedDict[int, Body]]:
        return [queue.ready for queue in self._to_assign.values()]

    def backlog(self) -> int:
        return sum(map(len, self.ready())) + len(self.asked)

    def backlog_bytes(self) -> int:
        """Where the window is full. Elsewhere the turns are few, or small."""
        full = (queue for queue in self._to_assign.values() if queue.asked_bytes >= _WINDOW_BYTES)
        return sum(body.next_bytes for queue in full for body in queue.ready.values())

    def assign(self) -> None:
        for queue in list(self._to_assign.values()):
            if queue.ready:
                self._assign(queue)
            if not queue.ready:
                del self._to_assign[queue.key]

    def _assign(self, queue: _Queue) -> None:
        core, name = self.core, queue.key[1]
        definition, content = (
            core.catalog.get("workflow", name),
            core.catalog.revision("workflow", *queue.key[1:]),
        )
        assert definition is not None
        demand = Demand(queue.key, definition, content, core.quarantine.isolation(queue.key, content))
        while queue.ready:
            found = core.registry.worker_for(demand, len(queue.ready))
            if isinstance(found, Blocked):
                return self._block(queue, found.reason)
            if isinstance(found, Delayed) or queue.asked_bytes >= _WINDOW_BYTES:
                queue.waiting_for = found.waiting_for if isinstance(found, Delayed) else _earlier_turns(name)
                return None
            while queue.ready and queue.asked_bytes < _WINDOW_BYTES:
                n, body = queue.ready.popitem(last=False)
                self._ask(queue, body, found.id, demand.isolation)
                if demand.isolation == "solo":
                    found.jobs.add(n)
                    break
        return None

    def _block(self, queue: _Queue, reason: str) -> None:
        for n, body in queue.ready.items():
            self._blocked[n], body.queue, body.run.blocks[n] = body, None, reason
            self.core.runs.touch(body.run)
        queue.ready.clear()

    def _ask(self, queue: _Queue, body: Body, worker: str, isolation: Isolation | None) -> None:
        core, run = self.core, body.run
        start, memory = run.start, run.memory
        self.asked[start.n], body.asked = body, core.next_n()
        if run.blocks.pop(start.n, None):
            core.runs.touch(run)
        if core.outside_paths.warnings:
            core.outside_paths.warn_run(run, "workflow", start.workflow, run.state.revision)
        turn: Activation = {
            "run": start.n,
            "workflow": start.workflow,
            "revision": run.state.revision,
            "version": memory.get("first_version") or run.state.version or "",
            "position": body.asked,
            "after": body.after if body.worker == worker else None,
            "endings": body.endings,
            "rewind": memory.get("rewind"),
        }
        if not body.has_history:
            turn["opening"] = {
                "run_id": start.id,
                "context": dict(run.context),
                "seed": start.id,
                "started_at": start.started_at,
                "inputs": start.inputs,
                "rules": start.rules,
            }
        body.is_in_solo = isolation == "solo"
        if isolation:
            turn["isolation"] = isolation
        if body.worker and body.worker != worker:
            core.send(body.worker, "forget", start.workflow, start.n)
        queue.asked_bytes += body.next_bytes
        body.worker, body.endings, body.asked_bytes, body.next_bytes = worker, [], body.next_bytes, 0
        core.send(worker, "turn", turn)


def _earlier_turns(workflow: str) -> str:
    return f"the runs of {workflow!r} that are ahead of it"
