"""A home with its callers, workers and one host after another, on one thread. A seed decides the faults."""

import logging
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest import mock

import orjson

from axiom_nb.host.writer import loop as writer
from axiom_nb.host.writer import storage
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.rows import as_journalled
from axiom_nb.protocol.messages import Envelope, decode
from axiom_nb.store import connecting
from tests.simulation.host import DISK_ERROR, FaultyStore, Host, Killed
from tests.simulation.worker import Worker

KILLS = ["killed before a commit", "killed before any reply", "killed among the replies", "killed when idle"]
DISK_ERRORS = ["commits that failed", "errors after a commit"]


class World:
    """Commands go as an attached process sends them: with an id, and again after a crash until answered."""

    def __init__(self, chance, functions, on_disk):
        self.chance, self.functions, self.now = chance, functions, 1_767_225_600_000_000
        self.unanswered, self.answered = {}, []
        # As it was committed, since the store's own copy goes when it is folded.
        self.journal = []
        # Each job that began, after the time at which it did.
        self.begun = []
        self.faults = Counter()
        self.workers, self.host, self.store = {}, None, None
        self._fault, self._sent = None, 0
        self._parts = parts = ExitStack()
        self.home = Home(Path(parts.enter_context(tempfile.TemporaryDirectory())), in_memory=not on_disk)
        self.log = BufferingHandler(capacity=10**9)
        for owner, name, value in [
            (storage, "Store", self._open_store),
            # The seed decides when the journal is folded.
            (storage, "Projector", mock.Mock()),
            (writer, "Random", lambda: chance),
            (logging.getLogger("axiom_nb"), "handlers", [self.log]),
        ]:
            parts.enter_context(mock.patch.object(owner, name, value))
        # For so few rows, more threads only cost time.
        parts.enter_context(mock.patch.dict(connecting._SETTINGS, threads=1))
        self.start_worker("process-0", "process")

    @property
    def crashes(self):
        return sum(self.faults[kill] for kill in KILLS)

    @property
    def is_quiet(self):
        at_rest = all(worker.has_joined and not worker.holding for worker in self.workers.values())
        return at_rest and not self.unanswered and self.host is not None and self.host.is_quiet

    def send(self, command):
        self._sent += 1
        receipt = f"call-{self._sent}"
        self.unanswered[receipt] = Envelope(command, receipt)

    def step(self, crash):
        """One pass of the writer over some of what is pending, after a takeover if the last host has died."""
        chance = self.chance
        self._end_workers(0.03 if self.host else 0.3)
        while not self.host:
            self._fault = chance.choice([*KILLS[:3], *[None] * 12])
            try:
                self.host = Host(self)
            except Killed:
                self.store.close()
        self._fault = chance.choice(KILLS if crash else [*DISK_ERRORS, *[None] * 8])
        try:
            for sent, hear in self._pending():
                copy = Envelope(decode(orjson.loads(as_journalled(sent.message))), sent.receipt, sent.resent)
                self.host.writer.submit(copy, partial(self._reply, hear))
            self.host.writer.run_once()
            if self._fault in KILLS:
                self._fault = "killed when idle"
            self.meet("killed when idle", Killed())
        except Killed:
            return self._lose_host()
        if chance.random() < 0.3:
            self.host.writer.evict()
        return None

    def close(self):
        with self._parts:
            for worker in self.workers.values():
                worker.end(orderly=True)
            if self.host:
                self.host.writer.storage.close()
            self.store.discard()

    # For the host and the workers.

    def meet(self, fault, error):
        if self._fault == fault:
            self._fault = None
            self.faults[fault] += 1
            raise error

    def announce(self):
        if self._fault == "killed among the replies" and self.chance.random() < 0.3:
            self.meet(self._fault, Killed())

    def start_worker(self, id, role):
        self.workers[id] = Worker(id, role, self)

    def read(self, query, **params):
        self.store.fold()
        return self.store.read(query, **params)

    def call(self, query):
        return self.host.core.handle(query)

    def _open_store(self, path):
        if path or not self.store:
            self.store = FaultyStore(path, self)
        return self.store

    def _end_workers(self, odds):
        for worker in list(self.workers.values()):
            is_done = worker.is_retiring and not worker.holding
            if is_done or self.chance.random() < (odds if worker.role == "process" else odds / 3):
                orderly = is_done or self.chance.random() < 0.2
                self.faults["workers killed"] += not orderly
                self.workers.pop(worker.id).end(orderly)
                if self.host:
                    self.host.monitor.disconnected(worker.mailbox)
                if worker.role == "process":
                    self.start_worker(f"process-{int(worker.id.split('-')[1]) + 1}", "process")

    def _pending(self):
        """Each sender's commands keep their order, and the senders' are mixed."""
        chance = self.chance
        calls = [call for call in self.unanswered.values() if call.resent or chance.random() < 0.75]
        senders = [[(call, partial(self._answer, call))] for call in calls]
        senders += [worker.step() for worker in self.workers.values()]
        senders.append(self.host.monitor.watch_once(grace_is_over=chance.random() < 0.3))
        order = [sender for sender in senders for _ in sender]
        chance.shuffle(order)
        return [sender.pop(0) for sender in order]

    def _reply(self, hear, reply):
        self.announce()
        hear(reply)

    def _answer(self, call, reply):
        # A host cannot say whether the one before it carried a call out, so that is asked again.
        if not (call.resent and isinstance(reply, HomeError) and DISK_ERROR in str(reply)):
            del self.unanswered[call.receipt]
            self.answered.append((call.message, reply))

    def _lose_host(self):
        self.host.writer.storage.close()
        self.host = None
        for call in self.unanswered.values():
            call.resent = True
        for worker in self.workers.values():
            worker.has_joined = False
