"""The work of one definition, and how much of it may be handed out."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, islice, takewhile
from typing import TYPE_CHECKING, Any, Protocol

from axiom_nb.engine.quarantine import Crash
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.limits import MIB
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome

if TYPE_CHECKING:
    from axiom_nb.engine.rates import Rates

# Jobs of one action that workers hold at once. Quick ones then finish in few, large commits.
_WINDOW, _WINDOW_BYTES = 2048, 128 * MIB
# Work with smaller inputs is bounded by its number alone.
LARGE_BYTES = 8192

# By the key of their work.
OpenAttempts = dict[Hashable, Attempt]
# The kind and the name of a definition.
LaneName = tuple[Any, str]


class Work(Protocol):
    """Something that needs a job done, and decides what its outcome means."""

    @property
    def lane(self) -> LaneName: ...

    @property
    def key(self) -> Hashable: ...

    @property
    def run_n(self) -> int: ...

    @property
    def input_bytes(self) -> int: ...

    def job(self, attempt: Attempt, content: JsonObject) -> Job: ...

    def blocked(self, reason: str | None) -> None: ...

    def began(self, attempt: Attempt) -> None: ...

    def finished(self, attempt: Attempt, outcome: Outcome) -> None: ...

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None: ...


@dataclass
class Lane:
    ready: OrderedDict[Hashable, Work] = field(default_factory=OrderedDict)
    blocked: dict[Hashable, Work] = field(default_factory=dict)
    # Blocked by what its job found, such as a missing file. Only a person's doing makes it try again.
    stuck: dict[Hashable, Work] = field(default_factory=dict)
    running: OpenAttempts = field(default_factory=dict)
    # The size of each large input, of all the work above.
    large: dict[Hashable, int] = field(default_factory=dict)
    # What the ready work waits for.
    waiting_for: str | None = None

    def bytes_of(self, works: Mapping[Hashable, object]) -> int:
        return sum(self.large[key] for key in self.large.keys() & works.keys()) if self.large else 0

    def room(self, name: LaneName, content: JsonObject, rates: "Rates") -> tuple[int, str]:
        """How many more jobs may be handed out, and what the next after them would wait for."""
        room, cause = _WINDOW - len(self.running), "a free thread"
        if self.large:
            sizes = (self.large.get(key, 0) for key in self.ready)
            totals = islice(accumulate(sizes, initial=self.bytes_of(self.running)), max(room, 0))
            room = sum(1 for _ in takewhile(lambda total: total < _WINDOW_BYTES, totals))
        if (most := content.get("concurrency")) and most - len(self.running) <= room:
            room, cause = most - len(self.running), f"a free place under concurrency={most} of {name[1]!r}"
        if (rate := content.get("rate")) and (left := rates.room(name, rate, self.running.values())) < room:
            room, seconds = left, rate["per_us"] / SECOND_US
            cause = f"the rate of {name[1]!r}, which is {rate['count']} in {seconds:g} s"
        return room, cause
