"""The one loop that changes a home: drain the commands, apply them, commit, and only then answer."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from random import Random

from axiom_nb.engine.core import Command, Core, Result
from axiom_nb.engine.faults import Faults
from axiom_nb.host.clock import Clock
from axiom_nb.host.writer.footprint import Footprint
from axiom_nb.host.writer.gc_tuning import collector_paused, set_rush
from axiom_nb.host.writer.storage import MaybeStored, NotStored, Storage
from axiom_nb.host.writer.watchers import CHANGED, Respond, Watchers
from axiom_nb.model.errors import AxiomError, HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.model.rows import as_plain
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.store import Store

_log = logging.getLogger("axiom_nb")

_BATCH_COMMANDS = 10_000
_RECOVERY_PAUSE_S, _LONGEST_TIMER_PAUSE_S = 0.5, 30
# If one of these is refused, it is sent again.
_FROM_WORKERS = {
    "join",
    "offer",
    "leave",
    "expect",
    "report",
    "report_delays",
    "decide",
    "runner_exited",
    "posted",
}
# A commit that numbers this many things begins a rush, and this long without another ends it.
_RUSH_FACTS, _RUSH_PAUSE_S = 500, 1

# Looks at the core between commits, on the writer's thread. It is asked again for as long as it says False.
Probe = Callable[[Core], bool]
_Call = tuple[Command, Respond]
_Item = _Call | Probe | None


def as_reply(value: Json) -> Json:
    """A copy, since a reply may be a piece of the core's own state."""
    return value if value is None or isinstance(value, AxiomError) else as_plain(value)


@dataclass
class WorkerTransport:
    """How the writer reaches workers. Both are called on its thread, and must not block."""

    deliver: Callable[[str, list[Json]], None]
    # Given the workers that a newly loaded core knows of, the commands that say which are still there.
    roll_call: Callable[[set[str]], list[Command]]


class Writer:
    def __init__(
        self,
        home: Home,
        clock: Clock,
        staff: WorkerTransport,
        prepare: Callable[[Store], None] = lambda store: None,
    ) -> None:
        """`prepare` may rewrite the tables before the core is first loaded."""
        self._home, self._clock, self._staff = home, clock, staff
        self._queue: SimpleQueue[_Item] = SimpleQueue()
        self._probes: list[Probe] = []
        self._closing = threading.Event()
        self._now, self._footprint = 0, Footprint()
        self._rush_until = self._timers_pause_s = self._timers_paused_until = 0.0
        # False while the core is ahead of what is stored, or behind it.
        self._is_loaded = False
        self._due: int | None = 0
        self._faults, self._last_logged = Faults(), ""
        # Once this is set, nothing more is committed or answered.
        self.lost = StopFlag()
        self.watchers = Watchers()
        self.storage = Storage(home)
        try:
            prepare(self.store)
            self._recover()
            self._thread = threading.Thread(target=self._run, name="axiom-writer", daemon=True)
            self._thread.start()
        except BaseException:
            self.storage.close()
            raise
        clock._writers.append(self)

    @property
    def store(self) -> Store:
        return self.storage.store

    def submit(self, command: Command, respond: Respond) -> None:
        """`respond` gets the reply or the error, on the writer's thread, once it is safe to act on."""
        self._queue.put((command, respond))

    def probe(self, probe: Probe) -> None:
        self._queue.put(probe)

    def is_quiet(self, core: Core) -> bool:
        """For a probe: whether nothing can move without an event, a person or time passing."""
        due = core.next_due()
        return not core.in_progress() and (due is None or due > core.now)

    def reload(self) -> None:
        """For a probe that has rewritten the tables."""
        self._is_loaded = False
        self._queue.put(None)

    def close(self) -> None:
        self._clock._writers.remove(self)
        self._closing.set()
        self._queue.put(None)
        try:
            self._thread.join()
        finally:
            self.storage.close()

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                self._carry_out(self._drain())
                self._look_at_core()
                self._end_rush(at=time.monotonic())
        except HomeLost:
            # Callers whose path still leads to the home send their commands to its next host.
            self.lost.set()
        finally:
            self._end_rush(at=math.inf)

    def _end_rush(self, at: float) -> None:
        if 0 < self._rush_until < at:
            self._rush_until = 0
            set_rush(False)

    def _drain(self) -> list[_Call]:
        """Whatever is pending. It waits for the first command, and never for a second."""
        calls: list[_Call] = []
        with suppress(Empty):
            item = self._queue.get(timeout=self._patience())
            while True:
                if isinstance(item, tuple):
                    calls.append(item)
                elif item:
                    self._probes.append(item)
                if len(calls) == _BATCH_COMMANDS:
                    break
                item = self._queue.get_nowait()
        return calls

    def _patience(self) -> float | None:
        if not self._is_loaded or self._timers_paused_until:
            return _RECOVERY_PAUSE_S
        due = self._due
        wait = None if due is None else 0 if due <= self._now else self._clock._seconds_until(due)
        return _RUSH_PAUSE_S if self._rush_until and (wait is None or wait > _RUSH_PAUSE_S) else wait

    def _carry_out(self, calls: list[_Call]) -> None:
        """A batch that meets an unexpected error is split and tried again, until the cause stands alone."""
        if self._timers_paused_until and self._timers_paused_until < time.monotonic():
            self._timers_paused_until = 0
        batches = [(calls, not self._timers_paused_until)]
        while batches:
            calls, fire_due = batches.pop()
            commands, responds = [call[0] for call in calls], [call[1] for call in calls]
            try:
                self._recover()
                self._commit(commands, responds, fire_due)
            except HomeLost:
                raise
            except (NotStored, MaybeStored) as error:
                self._refuse(calls, error)
                for later, _ in batches:
                    self._refuse(later, NotStored(str(error)))
                # Workers send again what was refused, so the fault would come round at once.
                self._closing.wait(_RECOVERY_PAUSE_S)
                return
            except Exception as error:
                self._is_loaded = False
                if fire_due and calls:
                    batches += [(calls, False), ([], True)]
                elif len(calls) > 1:
                    batches += [(calls[len(calls) // 2 :], False), (calls[: len(calls) // 2], False)]
                else:
                    self._isolate(calls, error)

    def _isolate(self, calls: list[_Call], error: Exception) -> None:
        """The cause is that one call, or else the timers."""
        self._refuse(calls, error)
        self._queue.put(None)
        if (calls and calls[0][0].name not in _FROM_WORKERS) or self._remedy(error):
            return
        if calls:
            self._closing.wait(_RECOVERY_PAUSE_S)
        else:
            self._timers_pause_s = min(2 * self._timers_pause_s or _RECOVERY_PAUSE_S, _LONGEST_TIMER_PAUSE_S)
            self._timers_paused_until = time.monotonic() + self._timers_pause_s

    def _remedy(self, error: Exception) -> bool:
        with suppress(HomeError):
            return self._faults.remedy(error, self.store, self._now)
        return False

    def _refuse(self, calls: list[_Call], error: Exception) -> None:
        self._is_loaded = False
        self._log_once("could not commit", error)
        for command, respond in calls:
            if isinstance(error, MaybeStored):
                outcome = "The call may have been carried out: look before you repeat it."
            elif command.resent:
                outcome = "The call was not carried out by this host, but the one before may have done it."
            else:
                outcome = "The call was not carried out."
            self._safely(respond, HomeError(f"{_cause(error)} {outcome}"))

    def _commit(self, commands: list[Command], responds: list[Respond], fire_due: bool = True) -> None:
        """It raises only if nobody has been answered."""
        core, store, self._now = self._core, self.store, self._clock._now_us()
        with collector_paused():
            before, result = core.n, core.apply(commands, self._now, fire_due=fire_due)
            self._due = core.next_due()
            if core.n - before > _RUSH_FACTS:
                self._rush_until = time.monotonic() + _RUSH_PAUSE_S
                set_rush(True)
        if result.facts:
            self._footprint.committed(self.storage.append(core.n, result.facts), core.n - before)
            if self.store is not store:  # The core reads from the one that was closed.
                self.reload()
        else:  # Even a duplicate is no news from a home that is gone.
            self.storage.check()
        self._announce(result, responds)

    def _announce(self, result: Result, responds: list[Respond]) -> None:
        for worker, messages in result.messages.items():
            self._safely(self._staff.deliver, worker, messages)
        for respond, reply in zip(responds, result.replies, strict=False):
            try:
                respond(as_reply(reply))
            except Exception as error:
                self._log_once("could not answer a call", error)
                self._safely(
                    respond, HomeError(f"The call was carried out, but its reply failed: {error!r}.")
                )
        if result.halted:
            self._safely(self.watchers.tell, result.halted)
        if result.facts and self.watchers.wanted(CHANGED):
            self._safely(self.watchers.tell, [CHANGED], self.store.last)

    def _look_at_core(self) -> None:
        self._probes = [
            probe for probe in self._probes if not self._is_loaded or self._safely(probe, self._core) is False
        ]
        if self._is_loaded and self._footprint.should_shed(self._core):
            self._safely(self._shed)
        elif self._is_loaded:
            self._safely(self._footprint.fold_large_rows, self.store)

    def _shed(self) -> None:
        self._is_loaded = False  # It stays so if this fails halfway.
        self._footprint.evict(self._core, self.store)
        self._is_loaded = True

    def _safely(self, work: Callable[..., object], *args: object) -> object:
        try:
            return work(*args)
        except Exception as error:
            self._log_once("met an error after a commit", error)
            return None

    def _log_once(self, what: str, error: Exception) -> None:
        if str(error) != self._last_logged:
            self._last_logged = str(error)
            _log.error(
                "Axiom NB %s: %s", what, error, exc_info=None if isinstance(error, HomeError) else error
            )

    def _recover(self) -> None:
        while not self._is_loaded:
            try:
                self.storage.repair()
                self._load()
            except HomeLost:
                raise
            except Exception as error:
                self._log_once("could not load the home", error)
                if not self._remedy(error):
                    raise NotStored(_cause(error)) from error

    def _load(self) -> None:
        self._now = self._clock._now_us()
        with collector_paused():
            self._core = Core(self.store, self._home.limits, self.store.last, self._now, Random())
        self._faults.fail_runs(self._core)
        # Before any timer fires, so an attempt that died with its worker is not taken to have timed out.
        self._commit(self._staff.roll_call(self._core.registry.known()), [], fire_due=False)
        self._is_loaded = self._core.reader is self.store


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, HomeError) else f"The engine met an error of its own: {error!r}."
