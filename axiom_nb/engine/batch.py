"""The batch of commands that is being applied: what every part may read, and what it produces."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from random import Random
from typing import Any, Protocol, TypeVarTuple

from axiom_nb.engine.facts import Facts
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import RunState
from axiom_nb.model.values import Json
from axiom_nb.protocol.messages import ToWorker

_Args = TypeVarTuple("_Args")

_CASCADE_PER_MOVE = 10


class Reader(Protocol):
    """Runs the named queries of `store/sql/`. Most of the core's are in `engine.sql`.

    The tables hold all that was committed before the core was loaded or last evicted its caches, and the
    parts keep what is newer in memory. `Core.reads_history` names the few commands that need more.
    """

    def read(self, query: str, /, **params: Json) -> list[Json]: ...

    def scan(self, query: str, /) -> Iterable[Json]: ...


class Batch:
    """One instance serves every batch. The core sets `now` before each, and takes the output after it."""

    def __init__(
        self, reader: Reader, limits: Limits, last: int, now: int, random: Random, facts: Facts
    ) -> None:
        self.reader, self.limits, self.now, self.random = reader, limits, now, random
        # The last value of the counter that numbers every run, step, event and commit.
        self.n = last
        self.facts = facts
        # By the id of the worker that is to get them.
        self.messages: defaultdict[str, list[ToWorker]] = defaultdict(list)
        # The runs that ended or became blocked, by id.
        self.halted: dict[str, RunState] = {}
        # Set when the commit has grown so large that timers and waits should end in later ones.
        self.is_full = False
        self.deferred: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        # The number of events and child runs that steps have made since `deferred` was last empty.
        self._cascade = 0

    def next_n(self) -> int:
        self.n += 1
        return self.n

    def new_id(self) -> str:
        h = self.random.randbytes(16).hex()
        return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-a{h[17:20]}-{h[20:]}"

    def send(self, worker: str, message: ToWorker) -> None:
        """The message is delivered after the commit."""
        self.messages[worker].append(message)

    def later(self, function: Callable[[*_Args], object], *args: *_Args) -> None:
        """Calls it in this batch, after the work in progress. This keeps long chains off the stack."""
        self.deferred.append((function, args))

    def run_deferred(self) -> None:
        deferred = self.deferred
        while deferred:
            function, args = deferred.popleft()
            function(*args)
        self._cascade = 0

    def count_cascade(self, what: str) -> None:
        """A chain that branches at every link would use up all memory before it reached its length limit."""
        self._cascade += 1
        if self._cascade > self.limits.moves * _CASCADE_PER_MOVE:
            what = f"One event has led to {self._cascade:,} {what} at once, ten for each move"
            raise self.limits.exceeded("moves", what)

    def require_short_chain(self, what: str, depth: int) -> None:
        """`depth` is the length of the chain of events and starts that led to `what`."""
        if depth > self.limits.event_chain:
            raise self.limits.exceeded("event_chain", f"{what} would make a chain of {depth} events")
