"""Delivers messages to workers, and finds out whether a worker that is not connected has died."""

import threading
import time
from functools import partial

from axiom_nb.host import presence
from axiom_nb.host.endpoint import Mailbox, Submit
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.protocol.from_workers import ExpectWorkers
from axiom_nb.protocol.link import ignore
from axiom_nb.protocol.messages import Envelope, ToWorker, WorkerCommand
from axiom_nb.protocol.to_workers import Rejoin

_POLL_S = 0.05
# How long work is held for a worker that was alive at the takeover and has not joined.
_GRACE_S = 3


class WorkerMonitor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._mailboxes: dict[str, Mailbox] = {}
        # The workers that are not connected, and not yet known to be dead.
        self._absent: set[str] = set()
        # The workers that `check_workers` found dead. Their files are deleted once that is committed.
        self._dead: set[str] = set()
        self._grace_ends: float | None = None
        self._wake, self._closing = threading.Event(), threading.Event()

    def joined(self, worker: str, mailbox: Mailbox) -> None:
        self._mailboxes[worker] = mailbox
        self._absent.discard(worker)

    def disconnected(self, mailbox: Mailbox) -> None:
        for worker, each in list(self._mailboxes.items()):
            if each is mailbox:
                del self._mailboxes[worker]
                self._absent.add(worker)
                self._wake.set()

    def deliver(self, worker: str, messages: list[ToWorker]) -> None:
        if mailbox := self._mailboxes.get(worker):
            mailbox(messages)

    def check_workers(self, known: set[str]) -> list[WorkerCommand]:
        exits = {w: presence.departure(self._home, w) for w in sorted(known | presence.present(self._home))}
        alive = [worker for worker, leave in exits.items() if leave is None]
        self._dead = exits.keys() - alive
        self._absent.update(set(alive) - self._mailboxes.keys())
        self._grace_ends = time.monotonic() + _GRACE_S if alive else None
        self._wake.set()
        for mailbox in list(self._mailboxes.values()):
            mailbox([Rejoin()])
        return [ExpectWorkers(alive), *(leave for leave in exits.values() if leave)]

    def watch(self, submit: Submit) -> None:
        """Runs until the monitor is closed, and sleeps while every worker is connected."""
        for worker in self._dead:
            self._delete_file(worker, None)
        while self._wake.wait() and not self._closing.is_set():
            self._wake.clear()
            for worker in list(self._absent):
                if leave := presence.departure(self._home, worker):
                    self._absent.discard(worker)
                    submit(Envelope(leave), partial(self._delete_file, worker))
            if self._grace_ends and time.monotonic() > self._grace_ends:
                self._grace_ends = None
                submit(Envelope(ExpectWorkers([])), ignore)
            if (self._absent or self._grace_ends) and not self._closing.wait(_POLL_S):
                self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()

    def _delete_file(self, worker: str, refusal: AxiomError | None) -> None:
        if refusal is None:
            (self._home.workers / worker).unlink(missing_ok=True)
