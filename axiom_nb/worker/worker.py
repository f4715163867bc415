"""A process's worker. It tells the engine what it can run, and takes the engine's messages."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from axiom_nb.actions import notebook
from axiom_nb.actions.library import Library
from axiom_nb.executors.dask.cluster import Cluster
from axiom_nb.model.home import Home
from axiom_nb.protocol.activations import Activation, Decision
from axiom_nb.protocol.from_workers import (
    Join,
    ReportDecisions,
    ReportDelays,
    RunnerExited,
    UpdateCapabilities,
)
from axiom_nb.protocol.link import Link, Marks
from axiom_nb.protocol.messages import ToWorker
from axiom_nb.protocol.to_workers import (
    ComputeCacheKey,
    ForgetRun,
    InterruptFunction,
    Rejoin,
    Retire,
    RunJob,
    StartRunner,
    StopJob,
)
from axiom_nb.protocol.work import Capabilities, Delays, Role
from axiom_nb.secrets import storage
from axiom_nb.worker.bodies import Bodies
from axiom_nb.worker.body_threads import BodyThreads
from axiom_nb.worker.cache_keys import KeyRequests
from axiom_nb.worker.jobs import Jobs

# When closing: how long running jobs get to finish, and then how long notebooks and reports get.
_GRACE_S, _CLEAN_UP_S = 1, 5
_WATCH_S = 0.1
# The watchdog stays awake for this long after a message. Waking it would delay the work of the next one.
_AWAKE_S = 2

# Given an id, a role and a place, runs a runner process until it exits, and returns the end of its output.
RunRunner = Callable[[str, Role, list[str]], str]


class Worker:
    def __init__(
        self,
        id: str,
        role: Role,
        home: Home,
        link: Link,
        marks: Marks,
        library: Library,
        run_runner: RunRunner,
    ) -> None:
        self.id, self._role, self._home, self._link = id, role, home, link
        self._library, self._run_runner = library, run_runner
        self.jobs = Jobs(id, home, link, marks, library)
        self._key_requests = KeyRequests(home, link, library)
        # The engine takes commands in order, so this returns once the decisions before it are stored.
        await_commit = partial(link.call, ReportDecisions(id, []))
        start = partial(Bodies, home, link, library, self._decided, marks=marks, await_commit=await_commit)
        self.bodies = BodyThreads(start, self._decided)
        self._place = library.place()
        self.retired = False
        self.last_message_at = time.monotonic()
        self._delays: Delays = {}
        self._has_work, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._watch, name="axiom-watchdog", daemon=True).start()

    def receive(self, messages: list[ToWorker]) -> None:
        """This is called on the writer's or the connection's thread, so no user code runs here."""
        self.last_message_at = time.monotonic()
        self._library.look_again()
        storage.look_again(self._home)
        for message in messages:
            match message:
                case RunJob():
                    self.jobs.take(message.job)
                case Activation():
                    self.bodies.take(message)
                case ComputeCacheKey():
                    self._key_requests.pool.put(message)
                case StopJob():
                    self.jobs.stop(message.id)
                case ForgetRun():
                    self.bodies.forget(message.workflow, message.run)
                case InterruptFunction():
                    self.bodies.interrupt(message.run, message.position)
                case Rejoin():
                    self.join()
                case StartRunner():
                    self._start_runner(message)
                case Retire():
                    self.retired = True
        if not self._has_work.is_set():
            self._has_work.set()
        if self._place != self._library.place():
            self._update_capabilities()

    def capabilities(self) -> Capabilities:
        self._place = self._library.place()
        capabilities: Capabilities = {
            "functions": list(self._library.live),
            "place": self._place,
            "role": self._role,
        }
        if cluster := self.jobs.cluster:
            capabilities["dask"] = cluster.trouble
        return capabilities

    def use_dask(self, address: str, security: object = None, wait: bool = True) -> None:
        """Without `wait`, a scheduler that is not there is no error."""
        if (old := self.jobs.cluster) and old.address == address and old.client:
            return
        cluster = Cluster(address, security, self._update_capabilities)
        if wait:
            cluster.connect()
        if old:
            old.retired = True
        self.jobs.cluster = cluster
        cluster.keep_connected()

    def join(self) -> None:
        self._library.forget_contents()  # A new host may have rewritten a revision's paths.
        self._link.post(Join(self.id, self.capabilities(), list(self.jobs.held)))
        self.jobs.reporter.send_again()
        self._key_requests.rejoin()
        self._delays = {}

    def close(self) -> None:
        """What is still running afterwards has been cut off, and will run again."""
        jobs = self.jobs
        jobs.accepting = False
        _wait(lambda: not jobs.running, _GRACE_S)
        jobs.reporting = False
        for held in list(jobs.running):
            held.stop.set()
        self._closed.set()
        self._has_work.set()
        self.bodies.close()
        _wait(
            lambda: not jobs.reporter.busy and not any(h.has_process for h in list(jobs.running)), _CLEAN_UP_S
        )
        if f"{notebook.__name__}.running" in sys.modules:  # Otherwise no notebook has run here.
            notebook.stop_idle_processes()
        if jobs.cluster:
            jobs.cluster.close()

    def _update_capabilities(self) -> None:
        self._link.post(UpdateCapabilities(self.id, self.capabilities()))

    def _watch(self) -> None:
        """Frees what hung code holds, and reports work that makes no progress. It sleeps when idle."""
        while self._has_work.wait() and not self._closed.wait(_WATCH_S):
            self._has_work.clear()
            self._library.look_again()
            self._key_requests.pool.wake()
            try:
                self._report_delays(self.bodies.watch() | {"jobs": self.jobs.watch()})
            except Exception:
                logging.getLogger("axiom_nb").exception("Axiom NB's watchdog met an error.")
            is_recent = time.monotonic() - self.last_message_at < _AWAKE_S
            if is_recent or self.jobs.needs_watching or self.bodies.needs_watching or self._delays:
                self._has_work.set()

    def _report_delays(self, delays: Delays) -> None:
        if not any(delays.values()):
            delays = {}
        if delays != self._delays:
            self._delays = delays
            self._link.post(ReportDelays(self.id, delays))

    def _decided(self, decisions: list[Decision]) -> None:
        self._link.post(ReportDecisions(self.id, decisions))

    def _start_runner(self, message: StartRunner) -> None:
        def exited(why: str) -> None:
            self._link.post(RunnerExited(message.id, why))

        def supervise() -> None:
            try:
                exited(self._run_runner(message.id, message.role, message.place))
            except OSError as error:
                exited(str(error))

        try:
            threading.Thread(target=supervise, name="axiom-runner", daemon=True).start()
        except RuntimeError as error:
            exited(str(error))


def _wait(done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        time.sleep(0.002)
