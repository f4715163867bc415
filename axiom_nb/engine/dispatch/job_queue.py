"""The queued work of one definition, and how much of it may be handed out."""

from collections.abc import Hashable, Mapping
from itertools import accumulate, islice, takewhile
from typing import Any, Protocol

from msgspec import Struct, field

from axiom_nb.engine.dispatch.quarantine import Crash
from axiom_nb.engine.dispatch.rates import Rates
from axiom_nb.engine.queues import PriorityQueue
from axiom_nb.model import remedies
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent, RateLimit
from axiom_nb.model.definitions import Kind
from axiom_nb.model.limits import MIB
from axiom_nb.model.times import SECOND_US
from axiom_nb.protocol.work import Job, Outcome

# The most jobs of one definition that workers hold at once. With so many, quick jobs share few commits.
_WINDOW, _WINDOW_BYTES = 2048, 128 * MIB
# Work with smaller inputs than this is limited only by its count.
LARGE_BYTES = 8192

# The kind and the name of a definition.
QueueName = tuple[Kind, str]


class Work(Protocol):
    """An action's step or a trigger notebook's firing. It needs a job done, and acts on the outcome."""

    @property
    def queue(self) -> QueueName: ...

    @property
    def key(self) -> Hashable:
        """Identifies the work within its queue. Among work of one priority, the lowest key goes first."""

    @property
    def priority(self) -> int: ...

    @property
    def run_n(self) -> int: ...

    @property
    def input_bytes(self) -> int: ...

    def limit_key(self, content: ActionContent) -> str:
        """A digest of its input that `concurrency_key` names."""

    def job(self, attempt: Attempt, content: Any) -> Job:
        """Describes a new attempt for its worker. `content` is that of the revision to run."""

    def blocked(self, reason: str | None) -> None:
        """No worker can run it, for that reason. None says that one can again."""

    def began(self, attempt: Attempt) -> None: ...

    def finished(self, attempt: Attempt, outcome: Outcome) -> None: ...

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None:
        """The attempt ended without an outcome."""


class JobQueue(Struct):
    name: QueueName
    ready: PriorityQueue[Hashable, Work] = field(default_factory=PriorityQueue)
    blocked: dict[Hashable, Work] = field(default_factory=dict)
    # Blocked by what its job found, such as a missing file. It is tried again only after a user's change.
    blocked_by_job: dict[Hashable, Work] = field(default_factory=dict)
    running: dict[Hashable, Attempt] = field(default_factory=dict)
    # The size of each large input, for all of the work above.
    large: dict[Hashable, int] = field(default_factory=dict)
    # What the ready work is waiting for.
    waiting_for: str | None = None

    def put(self, work: Work) -> None:
        self.ready.add(work.key, work, work.priority)

    def bytes_of(self, works: Mapping[Hashable, object]) -> int:
        return sum(self.large[key] for key in self.large.keys() & works.keys()) if self.large else 0

    def room(self, concurrency: int | None, rates: Rates | None) -> tuple[int, str]:
        """How many more jobs may be handed out, and what the next job after them would wait for."""
        room, cause, name = _WINDOW - len(self.running), "a free thread", self.name[1]
        if self.large:
            sizes = (self.large.get(key, 0) for key in self.ready)
            totals = islice(accumulate(sizes, initial=self.bytes_of(self.running)), max(room, 0))
            room = sum(1 for _ in takewhile(lambda total: total < _WINDOW_BYTES, totals))
        if concurrency and (left := concurrency - len(self.running)) <= room:
            room, cause = left, limit_text(name, concurrency, None)
        rate = rates and rates.limits.get(self.name)
        if rates and rate and (left := rates.room(self.name, self.running.values())) < room:
            room, cause = left, limit_text(name, None, rate)
        return room, cause


def limit_text(action: str, concurrency: int | None, rate: RateLimit | None) -> str:
    """What work waits for: the rate if one is given, and otherwise the concurrency."""
    if rate:
        return f"the rate of {action!r}, which is {rate['count']} in {rate['per_us'] / SECOND_US:g} s"
    return f"{remedies.WAITS_FOR_PLACE}{concurrency} of {action!r}"
