"""The one loop that changes a home: drain the commands, apply them, commit, and only then answer."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from random import Random

from axiom_nb.engine.clock import Clock
from axiom_nb.engine.collector import collector_paused, set_rush
from axiom_nb.engine.core import Command, Core, Result
from axiom_nb.engine.folder import Folder
from axiom_nb.engine.watchers import CHANGED, Respond, Watchers
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.model.rows import as_plain
from axiom_nb.model.values import Json
from axiom_nb.store import Store

_log = logging.getLogger("axiom_nb")

_BATCH_COMMANDS = 10_000
# Past either of these, the core forgets what it can read back.
_SHED_BYTES, _SHED_RUNS = 64 * MIB, 50_000
_RECOVERY_PAUSE_S = 0.5
# A commit that numbers this many things begins a rush, and this long without another ends it.
_RUSH_FACTS, _RUSH_PAUSE_S = 500, 1

# Looks at the core between commits, on the writer's thread. It is asked again for as long as it says False.
Probe = Callable[[Core], bool]
_Item = tuple[Command, Respond] | Probe | None


def as_reply(value: Json) -> Json:
    """A copy, since a reply may be a piece of the core's own state."""
    return value if value is None or isinstance(value, AxiomError) else as_plain(value)


@dataclass
class Staff:
    """How the writer reaches workers. Both are called on its thread, and must not block."""

    deliver: Callable[[str, list[Json]], None]
    # Given the workers that a newly loaded core knows of, the commands that say which are still there.
    roll_call: Callable[[set[str]], list[Command]]


class Writer:
    def __init__(self, home: Home, clock: Clock, staff: Staff) -> None:
        self._home, self._clock, self._staff = home, clock, staff
        self._queue: SimpleQueue[_Item] = SimpleQueue()
        self._probes: list[Probe] = []
        self._closing = threading.Event()
        self._now = self._unshed_bytes = 0
        self._rush_until = 0.0
        # Why the core is gone, until it has been loaded again.
        self._failure: HomeError | None = None
        self.watchers = Watchers()
        self._open_store()
        try:
            self._load()
        except BaseException:
            self._close_store()
            raise
        self._thread = threading.Thread(target=self._run, name="axiom-writer", daemon=True)
        self._thread.start()
        clock._writers.append(self)

    def submit(self, command: Command, respond: Respond) -> None:
        """`respond` gets the reply or the error, on the writer's thread, once it is safe to act on."""
        self._queue.put((command, respond))

    def probe(self, probe: Probe) -> None:
        self._queue.put(probe)

    def is_quiet(self, core: Core) -> bool:
        """For a probe: whether nothing can move without an event, a person or time passing."""
        due = core.next_due()
        return not core.in_progress() and (due is None or due > core.now)

    def close(self) -> None:
        self._clock._writers.remove(self)
        self._closing.set()
        self._queue.put(None)
        self._thread.join()
        self._close_store()

    def _run(self) -> None:
        while not self._closing.is_set():
            commands, responds = self._drain()
            try:
                if self._failure:
                    self._recover()
                self._commit(commands, responds)
            except Exception as error:
                self._fail(error, responds)
            self._end_rush(at=time.monotonic())
        self._end_rush(at=math.inf)

    def _end_rush(self, at: float) -> None:
        if 0 < self._rush_until < at:
            self._rush_until = 0
            set_rush(False)

    def _drain(self) -> tuple[list[Command], list[Respond]]:
        """Whatever is pending. It waits for the first command, and never for a second."""
        commands: list[Command] = []
        responds: list[Respond] = []
        try:
            item = self._queue.get(timeout=self._patience())
            while True:
                if isinstance(item, tuple):
                    commands.append(item[0])
                    responds.append(item[1])
                elif item:
                    self._probes.append(item)
                if len(commands) == _BATCH_COMMANDS:
                    break
                item = self._queue.get_nowait()
        except Empty:
            pass
        return commands, responds

    def _patience(self) -> float | None:
        if self._failure:
            return _RECOVERY_PAUSE_S
        due = self._core.next_due()
        wait = None if due is None else 0 if due <= self._now else self._clock._seconds_until(due)
        return _RUSH_PAUSE_S if self._rush_until and (wait is None or wait > _RUSH_PAUSE_S) else wait

    def _commit(self, commands: list[Command], responds: list[Respond], fire_due: bool = True) -> None:
        # The system's clock can be set back; history's cannot.
        core, self._now = self._core, max(self._now, self._clock._now_us())
        with collector_paused():
            before, result = core.n, core.apply(commands, self._now, fire_due=fire_due)
            if core.n - before > _RUSH_FACTS:
                self._rush_until = time.monotonic() + _RUSH_PAUSE_S
                set_rush(True)
        if result.facts:
            self._unshed_bytes += self.store.append(core.n, result.facts)
            self._folder.written()
        self._announce(result, responds)
        if fire_due:
            self._probes = [probe for probe in self._probes if not probe(core)]
        if self._unshed_bytes > _SHED_BYTES or core.cache.loaded_since_shed > _SHED_RUNS:
            self.store.fold()
            core.shed()
            self._unshed_bytes = 0

    def _announce(self, result: Result, responds: list[Respond]) -> None:
        for worker, messages in result.messages.items():
            self._staff.deliver(worker, messages)
        for respond, reply in zip(responds, result.replies, strict=False):
            respond(as_reply(reply))
        responds.clear()
        if result.halted:
            self.watchers.tell(result.halted)
        if result.facts and self.watchers.wanted(CHANGED):
            self.watchers.tell([CHANGED], self.store.last)

    def _fail(self, error: Exception, responds: list[Respond]) -> None:
        """The core is now ahead of what is stored, so it is thrown away."""
        if str(error) not in str(self._failure):
            _log.error("Axiom NB could not commit: %s", error, exc_info=not isinstance(error, HomeError))
        cause = (
            str(error) if isinstance(error, HomeError) else f"The engine met an error of its own: {error!r}."
        )
        self._failure = HomeError(f"{cause} The call was not carried out.")
        for respond in responds:
            respond(HomeError(str(self._failure)))
        # Workers send again what was refused, so the same fault could otherwise come round without a pause.
        self._closing.wait(_RECOVERY_PAUSE_S)

    def _recover(self) -> None:
        if not self._home.in_memory:  # DuckDB refuses all work on a file after some failures.
            self._close_store()
            self._open_store()
        self.store.fold()
        self._load()
        self._failure = None

    def _load(self) -> None:
        self._now = max(self._now, self._clock._now_us())
        with collector_paused():
            self._core = Core(self.store, self._home.limits, self.store.last, self._now, Random())
        # Before any timer fires, so an attempt that died with its worker is not taken to have timed out.
        self._commit(self._staff.roll_call(self._core.roster.known()), [], fire_due=False)

    def _open_store(self) -> None:
        self.store = Store(None if self._home.in_memory else self._home.database)
        self._folder = Folder(self.store)

    def _close_store(self) -> None:
        self._folder.close()
        self.store.close()
