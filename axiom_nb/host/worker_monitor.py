"""The host's view of the workers: where their messages go, and whether an absent one has died."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict

from axiom_nb.engine.core import Command
from axiom_nb.host import presence
from axiom_nb.host.endpoint import Mailbox
from axiom_nb.host.writer.watchers import Respond
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json

_POLL_S = 0.05
# How long work is held for a worker that was alive at the takeover and has not joined.
_GRACE_S = 3


class WorkerMonitor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._mailboxes: dict[str, Mailbox] = {}
        # Not connected, and not yet known to be dead.
        self._absent: set[str] = set()
        # Reported dead in a roll call, whose files go once that is committed.
        self._departed: set[str] = set()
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

    def deliver(self, worker: str, messages: list[Json]) -> None:
        if mailbox := self._mailboxes.get(worker):
            mailbox(messages)

    def roll_call(self, known: set[str]) -> list[Command]:
        fates = {w: presence.departure(self._home, w) for w in sorted(known | presence.present(self._home))}
        alive = [worker for worker, fate in fates.items() if fate is None]
        self._departed = fates.keys() - alive
        self._absent.update(set(alive) - self._mailboxes.keys())
        self._grace_ends = time.monotonic() + _GRACE_S if alive else None
        self._wake.set()
        for mailbox in list(self._mailboxes.values()):
            mailbox([("rejoin",)])
        leaves = [Command("leave", {"worker": w, **asdict(fate)}) for w, fate in fates.items() if fate]
        return [Command("expect", {"workers": alive}), *leaves]

    def watch(self, submit: Callable[[Command, Respond], None]) -> None:
        """Runs until it is closed, and sleeps while every worker is connected."""
        for worker in self._departed:
            self._bury(worker, None)
        while self._wake.wait() and not self._closing.is_set():
            self._wake.clear()
            for worker in list(self._absent):
                if fate := presence.departure(self._home, worker):
                    self._absent.discard(worker)
                    command = Command("leave", {"worker": worker, **asdict(fate)})
                    submit(command, lambda refusal, worker=worker: self._bury(worker, refusal))  # type: ignore[misc]
            if self._grace_ends and time.monotonic() > self._grace_ends:
                self._grace_ends = None
                submit(Command("expect", {"workers": []}), lambda _: None)
            if (self._absent or self._grace_ends) and not self._closing.wait(_POLL_S):
                self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()

    def _bury(self, worker: str, refusal: Json) -> None:
        if refusal is None:
            (self._home.workers / worker).unlink(missing_ok=True)
