"""The one loop that changes a home. It applies all pending messages, commits, and only then answers."""

import logging
import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress
from queue import Empty, SimpleQueue
from random import Random
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from axiom_nb.engine.core import Core, Result
from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Respond
from axiom_nb.host.writer.faults import Faults
from axiom_nb.host.writer.footprint import Footprint
from axiom_nb.host.writer.gc_tuning import RESTORE_AFTER_S, GcThreshold
from axiom_nb.host.writer.storage import MaybeStored, NotStored, Storage
from axiom_nb.host.writer.watchers import CHANGED, Watchers
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.errors import AxiomError, HomeError, HomeLost
from axiom_nb.model.home import Home
from axiom_nb.model.rows import as_plain
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.platform.collector import CollectorPaused
from axiom_nb.protocol.commands import EventCounts
from axiom_nb.protocol.messages import Envelope, ToWorker, WorkerCommand
from axiom_nb.store import Store

_log = logging.getLogger("axiom_nb")

_BATCH_MESSAGES = 10_000
_RECOVERY_PAUSE_S, _LONGEST_TIMER_PAUSE_S = 0.5, 30

# Reads the core between commits, and changes nothing. It is called after every commit until it returns True.
Probe = Callable[[Core], bool]
_Call = tuple[Envelope, Respond]
# These replies are made for their caller alone, so they need no copy.
_NOT_STATE = AxiomError, EventCounts


class WorkerTransport(Protocol):
    """How the writer reaches workers. Both methods are called on its thread, and must not block."""

    def deliver(self, worker: str, messages: list[ToWorker]) -> None: ...

    def check_workers(self, known: set[str]) -> list[WorkerCommand]:
        """The commands that tell a newly loaded core which workers are alive. `known` are those with jobs."""


class Maintenance(Struct):
    """What work on the store is given while the engine is paused. The work sets the flags that apply."""

    store: Store
    attempts_under_way: list[Attempt]
    # The core then evicts its caches.
    has_deleted_history: bool = False
    # The core is then loaded again.
    has_rewritten_rows: bool = False


class _MaintenanceRequest(Struct):
    work: Callable[[Maintenance], object]


def as_reply(value: object) -> Json:
    """A copy, since a reply may be a piece of the core's own state."""
    return value if value is None or isinstance(value, _NOT_STATE) else as_plain(value)


class Writer:
    def __init__(
        self,
        home: Home,
        storage: Storage,
        clock: Clock,
        workers: WorkerTransport,
        prepare: Callable[[Store], None] = lambda store: None,
    ) -> None:
        """`prepare` may rewrite the tables before the core is first loaded."""
        self._home, self._clock, self._workers = home, clock, workers
        # None only wakes the loop.
        self._queue: SimpleQueue[_Call | Probe | _MaintenanceRequest | None] = SimpleQueue()
        self._probes: list[Probe] = []
        self._maintenance: list[_MaintenanceRequest] = []
        self._closing = threading.Event()
        self._now, self._footprint, self._gc_threshold = 0, Footprint(), GcThreshold()
        self._timers_pause_s = self._timers_paused_until = 0.0
        # False while the core's state differs from what is stored.
        self._is_loaded = False
        self._due: int | None = 0
        self._faults, self._last_logged = Faults(), ""
        # Once this is set, nothing more is committed or answered.
        self.lost = StopFlag()
        self.watchers = Watchers()
        # The runs that end or become blocked in the commit that is under way.
        self._untold: Container[str] = ()
        self.storage = storage
        prepare(self.store)
        self._ensure_loaded()
        self._thread = threading.Thread(target=self._run, name="axiom-writer", daemon=True)
        self._thread.start()
        clock._writers.append(self)

    @property
    def store(self) -> Store:
        return self.storage.store

    def submit(self, envelope: Envelope, respond: Respond) -> None:
        """`respond` is called on the writer's thread with the reply or the error, after the commit."""
        self._queue.put((envelope, respond))

    def probe(self, probe: Probe) -> None:
        self._queue.put(probe)

    def maintain(self, work: Callable[[Maintenance], object]) -> None:
        """Calls `work` once, on the writer's thread between two commits."""
        self._queue.put(_MaintenanceRequest(work))

    def is_idle(self, core: Core) -> bool:
        """For a probe: whether nothing can happen without an event, a person or time passing."""
        return not core.in_progress() and ((due := core.next_due()) is None or due > core.now)

    def seems_under_way(self, run_id: str) -> bool:
        """Any thread may ask. If it is True, the run's watchers have yet to be told of its end."""
        run = self._core.parts.cache.in_memory(run_id)
        return run is not None and (run.state.status in ("running", "waiting") or run_id in self._untold)

    def close(self) -> None:
        self._clock._writers.remove(self)
        self._closing.set()
        self._queue.put(None)
        self._thread.join()

    # The loop.

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                self._carry_out(self._take_pending())
                self._after_commit()
                self._gc_threshold.restore_if_due()
        except HomeLost:
            # Callers whose path still leads to the home send their commands to its next host.
            self.lost.set()
        finally:
            self._gc_threshold.restore()

    def _take_pending(self) -> list[_Call]:
        """Waits for the first message, and never for a second."""
        calls: list[_Call] = []
        try:
            item = self._queue.get(timeout=self._timeout_s())
        except Empty:
            return calls
        while True:
            if isinstance(item, tuple):
                calls.append(item)
            elif isinstance(item, _MaintenanceRequest):
                self._maintenance.append(item)
            elif item:
                self._probes.append(item)
            if len(calls) == _BATCH_MESSAGES or self._queue.empty():
                return calls
            item = self._queue.get()

    def _timeout_s(self) -> float | None:
        if not self._is_loaded or self._timers_paused_until:
            return _RECOVERY_PAUSE_S
        due = self._due
        wait = None if due is None else 0 if due <= self._now else self._clock._seconds_until(due)
        if self._gc_threshold.raised_until and (wait is None or wait > RESTORE_AFTER_S):
            return RESTORE_AFTER_S
        return wait

    def _commit(self, envelopes: list[Envelope], responds: list[Respond], fire_due: bool = True) -> None:
        """If this raises, nobody has been answered."""
        core, store = self._core, self.store
        if any(map(core.reads_history, envelopes)):
            store.fold()
        self._now, before, self._untold = self._clock._now_us(), core.batch.n, core.batch.halted
        fire_due = fire_due and self._due is not None and self._due <= self._now
        with CollectorPaused():
            result = core.apply(envelopes, self._now, fire_due=fire_due)
            self._due, last = core.next_due(), core.batch.n
            self._gc_threshold.raise_for(last - before)
        if result.facts:
            self._footprint.committed(self.storage.append(last, result.facts), last - before)
            if self.store is not store:  # The store was opened again, and the core reads from the old one.
                self._reload()
        else:  # Even a reply that changes nothing must not come from a home that is gone.
            self.storage.check()
        self._announce(result, responds)

    def _announce(self, result: Result, responds: list[Respond]) -> None:
        for worker, messages in result.messages.items():
            self._safely(self._workers.deliver, worker, messages)
        for respond, reply in zip(responds, result.replies, strict=False):
            try:
                respond(as_reply(reply))
            except Exception as error:
                self._log_once("could not answer a call", error)
                self._safely(
                    respond, HomeError(f"The call was carried out, but its reply failed: {error!r}.")
                )
        self._untold = ()
        for id in filter(self.watchers.wanted, result.halted):
            self._safely(self.watchers.tell, id, replace(result.halted[id]))
        if result.facts and self.watchers.wanted(CHANGED):
            self._safely(self.watchers.tell, CHANGED, self.store.last)

    def _after_commit(self) -> None:
        while self._maintenance and self._is_loaded:
            self._safely(self._maintain, self._maintenance.pop(0))
        if not self._is_loaded:
            return
        self._probes = [probe for probe in self._probes if self._safely(probe, self._core) is False]
        if self._footprint.should_evict(self._core, self.store):
            self._safely(self._evict)
        else:
            self._safely(self._footprint.fold_large_rows, self.store)

    def _maintain(self, request: _MaintenanceRequest) -> None:
        request.work(maintenance := Maintenance(self.store, self._core.parts.attempts.under_way()))
        if maintenance.has_rewritten_rows:
            self._reload()
        elif maintenance.has_deleted_history:
            self._evict()

    def _evict(self) -> None:
        self._is_loaded = False  # It stays false if the eviction fails halfway.
        self._footprint.evict(self._core, self.store)
        self._is_loaded = True

    # Errors.

    def _carry_out(self, calls: list[_Call]) -> None:
        """Commits the calls. After an unexpected error, it splits the batch until the cause stands alone."""
        if self._timers_paused_until and self._timers_paused_until < time.monotonic():
            self._timers_paused_until = 0
        batches = [(calls, not self._timers_paused_until)]
        while batches:
            calls, fire_due = batches.pop()
            try:
                self._ensure_loaded()
                self._commit([call[0] for call in calls], [call[1] for call in calls], fire_due)
            except HomeLost:
                raise
            except (NotStored, MaybeStored) as error:
                self._refuse(calls, error)
                for later, _ in batches:
                    self._refuse(later, NotStored(str(error)))
                # Workers send again what was refused, so without a pause the error would return at once.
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
        """The cause is the one call in the list, or the timers if the list is empty."""
        self._refuse(calls, error)
        self._queue.put(None)
        # Only timers and workers' commands come back by themselves after they were refused.
        if (calls and not isinstance(calls[0][0].message, WorkerCommand)) or self._contain(error):
            return
        if calls:
            self._closing.wait(_RECOVERY_PAUSE_S)
        else:
            self._timers_pause_s = min(2 * self._timers_pause_s or _RECOVERY_PAUSE_S, _LONGEST_TIMER_PAUSE_S)
            self._timers_paused_until = time.monotonic() + self._timers_pause_s

    def _contain(self, error: Exception) -> bool:
        with suppress(HomeError):
            return self._faults.contain(error, self.store, self._now)
        return False

    def _refuse(self, calls: list[_Call], error: Exception) -> None:
        self._is_loaded = False
        self._log_once("could not commit", error)
        for envelope, respond in calls:
            if isinstance(error, MaybeStored):
                outcome = "The call may have been carried out: look before you repeat it."
            elif envelope.resent:
                outcome = "The call was not carried out by this host, but the one before may have done it."
            else:
                outcome = "The call was not carried out."
            self._safely(respond, HomeError(f"{_cause(error)} {outcome}"))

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

    # Loading the core.

    def _reload(self) -> None:
        self._is_loaded = False
        self._queue.put(None)

    def _ensure_loaded(self) -> None:
        while not self._is_loaded:
            try:
                self.storage.repair()
                self._load()
            except HomeLost:
                raise
            except Exception as error:
                self._log_once("could not load the home", error)
                if not self._contain(error):
                    raise NotStored(_cause(error)) from error

    def _load(self) -> None:
        self._now, store = self._clock._now_us(), self.store
        with CollectorPaused():
            self._core = Core(store, self._home.limits, store.last, self._now, Random())
        self._faults.fail_runs(self._core)
        # No timer fires yet, so that an attempt which died with its worker is not taken to have timed out.
        commands = self._workers.check_workers(self._core.parts.attempts.workers())
        self._commit([Envelope(command) for command in commands], [], fire_due=False)
        self._is_loaded = store is self.store


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, HomeError) else f"The engine met an error of its own: {error!r}."
