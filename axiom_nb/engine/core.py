"""The core: commands and the time go in; facts, replies and messages for workers come out."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from axiom_nb.engine.actions import Actions
from axiom_nb.engine.activations import Activations
from axiom_nb.engine.answers import Answers
from axiom_nb.engine.attempts import Attempts
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.cursors import Cursors
from axiom_nb.engine.delays import Delays
from axiom_nb.engine.event_log import EventLog
from axiom_nb.engine.facts import Facts
from axiom_nb.engine.firings import Firings
from axiom_nb.engine.functions import Functions
from axiom_nb.engine.gates import Gates
from axiom_nb.engine.outbox import Outbox
from axiom_nb.engine.outside_paths import OutsidePaths
from axiom_nb.engine.part import Part, Reader
from axiom_nb.engine.quarantine import Quarantine
from axiom_nb.engine.rates import Rates
from axiom_nb.engine.reports import Reports
from axiom_nb.engine.reruns import Reruns
from axiom_nb.engine.routing import Routing
from axiom_nb.engine.run_cache import RunCache
from axiom_nb.engine.runners import Runners
from axiom_nb.engine.runs import Runs
from axiom_nb.engine.schedules import Schedules
from axiom_nb.engine.sources import Sources
from axiom_nb.engine.steps import Steps
from axiom_nb.engine.subjects import Subjects
from axiom_nb.engine.tasks import Tasks
from axiom_nb.engine.timers import Timers
from axiom_nb.engine.tokens import Tokens
from axiom_nb.engine.waits import Waits
from axiom_nb.engine.warnings import Warnings
from axiom_nb.engine.work_results import WorkResults
from axiom_nb.engine.worker_registry import WorkerRegistry
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject

_ABOUT_A_RUN_OR_TASK = {"answer", "claim", "cancel", "retry"}


@dataclass(slots=True)
class Command:
    name: str
    args: JsonObject
    # Set by a caller that may send it again, and `resent` when it does.
    receipt: str | None = None
    resent: bool = False


@dataclass
class Result:
    """Nothing but the facts may leave the writer until they are committed."""

    facts: dict[str, list[object]] = field(default_factory=dict)
    # One for each command: its value, or the error that refused it.
    replies: list[Json] = field(default_factory=list)
    # By worker.
    messages: dict[str, list[Json]] = field(default_factory=dict)
    # The ids of the runs that ended or became blocked.
    halted: list[str] = field(default_factory=list)


class Core:
    def __init__(self, reader: Reader, limits: Limits, last: int, now: int, random: Random) -> None:
        self.reader = reader
        self.limits = limits
        self.n = last
        self.now = now
        self.random = random
        self.facts = Facts()
        self.result = Result()
        self._agenda: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()

        self.catalog = Catalog(self)
        self.subjects = Subjects(self)
        self.event_log = EventLog(self)
        self.cursors = Cursors(self)
        self.routing = Routing(self)
        self.cache = RunCache(self)
        self.runs = Runs(self)
        self.reruns = Reruns(self)
        self.steps = Steps(self)
        self.timers = Timers(self)
        self.waits = Waits(self)
        self.tasks = Tasks(self)
        self.answers = Answers(self)
        self.gates = Gates(self)
        self.outbox = Outbox(self)
        self.work_results = WorkResults(self)
        self.actions = Actions(self)
        self.reports = Reports(self)
        self.warnings = Warnings(self)
        self.outside_paths = OutsidePaths(self)
        self.functions = Functions(self)
        self.turns = Activations(self)
        self.quarantine = Quarantine(self)
        self.delays = Delays(self)
        self.registry = WorkerRegistry(self)
        self.runners = Runners(self)
        self.rates = Rates(self)
        self.attempts = Attempts(self)
        self.firings = Firings(self)
        self.schedules = Schedules(self)
        self.sources = Sources(self)
        self.tokens = Tokens(self)
        self._commands = {
            name: getattr(part, name)
            for part in vars(self).values()
            if isinstance(part, Part)
            for name, method in vars(type(part)).items()
            if hasattr(method, "is_command")
        }
        self._recover()

    def apply(self, commands: Sequence[Command], now: int, *, fire_due: bool = True) -> Result:
        self.now = now
        self.catch_up()
        if fire_due:
            self.timers.fire_due()
            self.rates.fire_due()
            self.firings.fire_due()
            self.schedules.fire_due()
        earlier = self._earlier_replies(commands)
        self._read_ahead([command for command in commands if command.receipt not in earlier])
        for command in commands:
            is_done = command.receipt in earlier
            self.result.replies.append(earlier[command.receipt] if is_done else self._reply_to(command))
        self._conclude()
        self.waits.end_commit()
        self.runs.write_contexts()
        result, self.result = self.result, Result()
        result.facts = self.facts.take()
        if result.facts:
            self.next_n()
        return result

    def next_due(self) -> int | None:
        parts = self.timers, self.rates, self.schedules, self.firings, self.sources, self.outbox
        times = [part.next_due() for part in parts]
        return min((time for time in times if time is not None), default=None)

    def in_progress(self) -> bool:
        """Whether anything will move without an event, a person or time passing."""
        parts = self.attempts, self.registry, self.outbox
        return bool(self.turns.backlog()) or any(part.in_progress() for part in parts)

    def has_room(self) -> bool:
        return (
            self.attempts.backlog() + self.turns.backlog() <= self.limits.backlog
            and self.attempts.backlog_bytes() + self.turns.backlog_bytes() <= self.limits.backlog_bytes
        )

    def evict(self) -> None:
        """Forgets what can be read back. Everything committed must have been folded."""
        self.cache.evict()
        self.runs.evict()
        self.subjects.evict()
        self.event_log.evict()
        self.firings.evict()

    def next_n(self) -> int:
        self.n += 1
        return self.n

    def new_id(self) -> str:
        h = self.random.randbytes(16).hex()
        return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-a{h[17:20]}-{h[20:]}"

    def send(self, worker: str, *message: Json) -> None:
        self.result.messages.setdefault(worker, []).append(message)

    def later(self, function: Callable[..., object], *args: Any) -> None:
        """Does it in this commit, after what is already under way. This keeps long chains off the stack."""
        self._agenda.append((function, args))

    def catch_up(self) -> None:
        while self._agenda:
            function, args = self._agenda.popleft()
            function(*args)
        self.routing.published_in_a_row = 0

    def _earlier_replies(self, commands: Sequence[Command]) -> dict[str | None, Json]:
        if not (resent := [command.receipt for command in commands if command.resent]):
            return {}
        self.reader.fold()
        return dict(self.reader.read("receipts", ids=resent))

    def _read_ahead(self, commands: Sequence[Command]) -> None:
        """A read costs about the same for one parked run as for a thousand."""
        self.routing.read_ahead([c.args["events"] for c in commands if c.name == "emit"])
        if len(ids := [c.args["id"] for c in commands if c.name in _ABOUT_A_RUN_OR_TASK]) > 1:
            self.cache.read_ahead(self.reader.read("runs_of_ids", ids=ids))

    def _reply_to(self, command: Command) -> Json:
        try:
            reply = self._commands[command.name](**command.args)
        except HomeError:
            raise
        except AxiomError as refusal:
            return refusal
        self.catch_up()
        if command.receipt:
            receipt = {"id": command.receipt, "reply": reply, "created_at": self.now}
            self.facts.put("receipts", command.receipt, receipt)
        return reply

    def _conclude(self) -> None:
        """Hands out work. Work that blocks can cause events, and so more work."""
        while True:
            self.catch_up()
            self.schedules.fire_backlogs()
            self.sources.poll_due()
            self.catch_up()
            self.attempts.assign()
            self.turns.assign()
            self.outbox.assign()
            self.runs.update_statuses()
            if not self._agenda:
                return

    def _recover(self) -> None:
        open_attempts = self.attempts.stored()
        for run in self.cache.recover():
            self.actions.recover(run, open_attempts)
            self.functions.recover(run)
            self.outbox.recover(run)
        self.firings.recover(open_attempts)
