"""The real writer and the real watch over workers, each run a pass at a time on the caller's thread."""

import math
from types import SimpleNamespace

from axiom_nb.host.clock import Clock
from axiom_nb.host.worker_monitor import WorkerMonitor
from axiom_nb.host.writer.loop import Writer
from axiom_nb.host.writer.storage import Storage
from axiom_nb.model.errors import HomeError
from axiom_nb.model.rows import as_plain
from axiom_nb.store import Store

DISK_ERROR = "The simulated disk failed."


class Killed(BaseException):
    """The host's process has died."""


class FaultyStore(Store):
    """Meets the fault that the world has chosen for the next commit."""

    def __init__(self, path, world):
        super().__init__(path)
        self._world = world

    def append(self, n, facts):
        world = self._world
        world.meet("killed before a commit", Killed())
        world.meet("commits that failed", HomeError(DISK_ERROR))
        size = super().append(n, facts)
        world.journal.append(as_plain(facts))
        world.meet("killed before any reply", Killed())
        world.meet("errors after a commit", HomeError(DISK_ERROR))
        return size

    def close(self):
        """As in a kill, nothing is folded. A store in memory stands for the disk, so it stays."""
        if not self._world.home.in_memory:
            self.discard()

    def discard(self):
        self._closed = True
        self._parts.close()


class WorldClock(Clock):
    def __init__(self, world):
        super().__init__()
        self._now_us = lambda: world.now


class SteppedWriter(Writer):
    def _run(self):
        """Its own thread ends at once."""

    def run_once(self):
        self.probe(lambda core: True)  # So that the pass does not wait for a command.
        self._closing = SimpleNamespace(is_set=iter([False, True]).__next__, wait=lambda seconds: False)
        super()._run()

    def evict(self):
        if self._is_loaded:
            self._evict()


class SteppedMonitor(WorkerMonitor):
    def __init__(self, world):
        super().__init__(world.home)
        self._world = world

    def deliver(self, worker, messages):
        self._world.announce()
        super().deliver(worker, messages)

    def watch_once(self, grace_is_over):
        """The commands that it submits, each with what hears its reply."""
        calls = []
        self._wake = SimpleNamespace(wait=iter([True, False]).__next__, set=lambda: None, clear=lambda: None)
        self._closing = SimpleNamespace(is_set=lambda: False, wait=lambda seconds: False)
        self._grace_ends = self._grace_ends and (-1 if grace_is_over else math.inf)
        self.watch(lambda *call: calls.append(call))
        return sorted(calls, key=lambda call: repr(call[0]))

    def check_workers(self, known):
        commands = super().check_workers(known)
        # The real watch starts once, so it removes the files only of those that were dead at the first check.
        if isinstance(self._wake, SimpleNamespace):
            self._dead = set()
        return commands


class Host:
    """Making one takes the home over."""

    def __init__(self, world):
        self.monitor = SteppedMonitor(world)
        self.writer = SteppedWriter(world.home, Storage(world.home), WorldClock(world), self.monitor)

    @property
    def core(self):
        return self.writer._core

    @property
    def is_quiet(self):
        return self.writer._is_loaded and self.writer.is_idle(self.core)
