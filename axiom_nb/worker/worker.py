"""A process's part in executing: it says what it can run, and takes the engine's messages."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from axiom_nb.actions.library import Library
from axiom_nb.actions.notebook import stop_idle_processes
from axiom_nb.executors.dask.cluster import Cluster
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json
from axiom_nb.protocol.activations import Decision
from axiom_nb.protocol.link import Link, Marks, ignore
from axiom_nb.protocol.work import Capabilities, Delays, Role
from axiom_nb.worker.bodies import Bodies
from axiom_nb.worker.body_threads import BodyThreads
from axiom_nb.worker.jobs import Jobs

# When closing: how long running jobs get to finish, and then how long notebooks and reports get.
_GRACE_S, _CLEAN_UP_S = 1, 5
_WATCH_S = 0.1

# Given an id, a role and a place, runs a runner process until it exits, and returns its last words.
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
        # The engine takes commands in order, so this returns once the decisions before it are stored.
        await_commit = partial(link.ask, "decide", worker=id, decisions=[])
        start = partial(Bodies, home, link, library, self._decided, marks=marks, await_commit=await_commit)
        self.bodies = BodyThreads(start, self._decided)
        self._place = library.place()
        self.retired = False
        self.last_message_at = time.monotonic()
        self._handlers: dict[str, Callable[..., None]] = {
            "job": self.jobs.take,
            "stop": self.jobs.stop,
            "turn": self.bodies.take,
            "forget": self.bodies.forget,
            "interrupt": self.bodies.interrupt,
            "rejoin": self.join,
            "start_runner": self._start_runner,
            "retire": self._retire,
        }
        self._delays: Delays = {}
        self._has_work, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._watch, name="axiom-watchdog", daemon=True).start()

    def receive(self, messages: list[Json]) -> None:
        """Called on the thread that hears from the engine, so no user code runs here."""
        self.last_message_at = time.monotonic()
        self._library.look_again()
        for kind, *content in messages:
            self._handlers[kind](*content)
        if not self._has_work.is_set():
            self._has_work.set()
        if self._place != self._library.place():
            self._offer_again()

    def offer(self) -> Capabilities:
        self._place = self._library.place()
        offer: Capabilities = {
            "functions": list(self._library.live),
            "place": self._place,
            "role": self._role,
        }
        if cluster := self.jobs.cluster:
            offer["dask"] = cluster.trouble
        return offer

    def use_dask(self, address: str, security: object = None, wait: bool = True) -> None:
        """Without `wait`, a scheduler that is not there is no error."""
        if (old := self.jobs.cluster) and old.address == address and old.client:
            return
        cluster = Cluster(address, security, self._offer_again)
        if wait:
            cluster.connect()
        if old:
            old.retired = True
        self.jobs.cluster = cluster
        cluster.keep_connected()

    def join(self, respond: Callable[[Json], None] = ignore) -> None:
        self._library.forget_contents()  # A new host may have rewritten a revision's paths.
        self._link.post(
            "join", {"worker": self.id, "offer": self.offer(), "holding": list(self.jobs.held)}, respond
        )
        self.jobs.reporter.send_again()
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
        stop_idle_processes()
        if jobs.cluster:
            jobs.cluster.close()

    def _offer_again(self) -> None:
        self._link.post("offer", {"worker": self.id, "offer": self.offer()}, ignore)

    def _watch(self) -> None:
        """Frees what hung code holds, and tells the engine what is not getting on. It sleeps when idle."""
        while self._has_work.wait() and not self._closed.wait(_WATCH_S):
            self._has_work.clear()
            self._library.look_again()
            try:
                self._tell_delays(self.bodies.watch() | {"jobs": self.jobs.watch()})
            except Exception:
                logging.getLogger("axiom_nb").exception("Axiom NB's watchdog met an error.")
            if self.jobs.needs_watching or self.bodies.needs_watching or self._delays:
                self._has_work.set()

    def _tell_delays(self, delays: Delays) -> None:
        if not any(delays.values()):
            delays = {}
        if delays != self._delays:
            self._delays = delays
            self._link.post("report_delays", {"worker": self.id, "delays": delays}, ignore)

    def _decided(self, decisions: list[Decision]) -> None:
        self._link.post("decide", {"worker": self.id, "decisions": decisions}, ignore)

    def _start_runner(self, runner: str, role: Role, place: list[str]) -> None:
        def exited(why: str) -> None:
            self._link.post("runner_exited", {"runner": runner, "why": why}, ignore)

        def supervise() -> None:
            try:
                exited(self._run_runner(runner, role, place))
            except OSError as error:
                exited(str(error))

        try:
            threading.Thread(target=supervise, name="axiom-runner", daemon=True).start()
        except RuntimeError as error:
            exited(str(error))

    def _retire(self) -> None:
        self.retired = True


def _wait(done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        time.sleep(0.002)
