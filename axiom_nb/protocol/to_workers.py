"""What the engine tells workers. A message is sent only after the commit that caused it is on disk."""

import msgspec

from axiom_nb.model.rows import Unchecked
from axiom_nb.model.runs import Task
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Activation
from axiom_nb.protocol.casehub import Item, WorkService
from axiom_nb.protocol.messages import ToWorker
from axiom_nb.protocol.work import Job, Role

# The address of the host's thread that sends work items. It gets its messages as a worker does.
OUTBOX_SENDER = "outbox-sender"


class RunJob(ToWorker, gc=False):
    job: Unchecked[Job]


class StopJob(ToWorker):
    id: int


class ComputeCacheKey(ToWorker, gc=False):
    """The worker answers with `ReportCacheKeys`."""

    step: int
    id: int
    action: str
    revision: int
    arguments: list[Json]
    inputs: JsonObject
    subject: str
    subject_id: str


class ForgetRun(ToWorker):
    """The worker need no longer keep this run's suspended function."""

    workflow: str
    run: int


class InterruptFunction(ToWorker):
    """No run is waiting for this slow activation any longer."""

    run: int
    position: int


class Rejoin(ToWorker):
    """The host has changed or has lost messages, so the worker must send `Join` again."""


class StartRunner(ToWorker):
    id: str
    role: Role
    place: list[str]


class Retire(ToWorker):
    """A runner is to exit when it has finished its work."""


class PostItem(ToWorker):
    """For `OUTBOX_SENDER`, which answers with `ItemPosted`."""

    service: WorkService
    item: Item
    task: Task


_BetweenProcesses = list[
    Activation
    | RunJob
    | StopJob
    | ComputeCacheKey
    | ForgetRun
    | InterruptFunction
    | Rejoin
    | StartRunner
    | Retire
]


def decode_for_worker(plain: Json) -> list[ToWorker]:
    """The messages that a host in another process sent."""
    messages: list[ToWorker] = msgspec.convert(plain, _BetweenProcesses)
    return messages
