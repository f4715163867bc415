"""What the engine is told by workers, and by the host about them."""

from msgspec import Struct

from axiom_nb.model.options.caching import CacheKey
from axiom_nb.model.rows import Unchecked
from axiom_nb.protocol.activations import Decision
from axiom_nb.protocol.messages import WorkerCommand
from axiom_nb.protocol.work import Capabilities, Delays, Outcome


class Join(WorkerCommand):
    worker: str
    capabilities: Capabilities
    # The jobs that it has already, from an earlier host.
    holding: list[int]


class UpdateCapabilities(WorkerCommand):
    worker: str
    capabilities: Capabilities


class Leave(WorkerCommand):
    worker: str
    # The marks of the work that it had begun, or None if they are not known.
    begun: list[int] | None
    crashed: bool


class ExpectWorkers(WorkerCommand):
    """These were alive when the host took over. Work is held for them until they join."""

    workers: list[str]


class ReportJobs(WorkerCommand):
    worker: str
    began: list[int]
    # Each has the job's id, the microseconds that it took, and its outcome. Refusing one outcome that a
    # plugin got wrong would lose the others, so outcomes are not checked.
    outcomes: list[tuple[int, int, Unchecked[Outcome]]]


class FoundKey(Struct, gc=False):
    # These two are as in `ComputeCacheKey`.
    step: int
    id: int
    # None if the step cannot be cached.
    key: CacheKey | None
    # For the step, if it is a hit.
    warnings: list[str]


class ReportCacheKeys(WorkerCommand):
    found: list[FoundKey]


class ReportDecisions(WorkerCommand):
    worker: str
    decisions: list[Decision]


class ReportDelays(WorkerCommand):
    worker: str
    delays: Delays


class WarnRun(WorkerCommand):
    """From a thread that a workflow's function started, which may outlive the activation."""

    run: int
    message: str


class RunnerExited(WorkerCommand):
    runner: str
    why: str


class ItemPosted(WorkerCommand):
    """The outbox's sender has tried to deliver a work item."""

    ref: str
    error: str | None
