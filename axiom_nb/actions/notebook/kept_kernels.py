"""Kernels in which a cell waits for the result of a `ctx` call. Each is kept for a few seconds."""

import shutil
import threading
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field

from axiom_nb.actions.notebook.drivers import Driver, drivers
from axiom_nb.actions.notebook.protocol import Scratch
from axiom_nb.platform import posix

KEEP_S, MOST_KEPT = 5.0, 8


@dataclass
class Lease:
    """What one kernel holds: its driver, its scratch folder, and whatever else `resources` releases."""

    driver: Driver
    scratch: Scratch
    resources: ExitStack
    # What the cell waits for. Only a job that brings exactly this may take the kernel.
    awaited: Hashable = None
    timer: threading.Timer | None = field(default=None, repr=False)

    def close(self) -> None:
        with self.resources:
            self.driver.end_kernel(self.scratch)


_lock = threading.Lock()
# By run, oldest first.
_kept: dict[Hashable, Lease] = {}


def new_lease() -> Lease:
    with ExitStack() as resources:
        driver, scratch = resources.enter_context(drivers.lease(None, Driver)), Scratch()
        resources.callback(shutil.rmtree, scratch.folder, ignore_errors=True)
        return Lease(driver, scratch, resources.pop_all())


def keep(run: Hashable, lease: Lease) -> None:
    lease.timer = threading.Timer(KEEP_S, _expire, [run, lease])
    lease.timer.daemon = True
    with _lock:
        _kept[run] = lease
        lease.timer.start()
        surplus = list(_kept.items())[:-MOST_KEPT]
    for each in surplus:
        _expire(*each)


def take(run: Hashable, brought: Hashable) -> Lease | None:
    """The run's kernel, if it waits for what the job has brought. Any other kernel of the run is ended."""
    with _lock:
        lease = _kept.pop(run, None)
    if lease and lease.timer:
        lease.timer.cancel()
    if lease and (lease.awaited != brought or not lease.driver.is_alive()):
        lease.close()
        return None
    return lease


def end_all() -> None:
    for run, lease in list(_kept.items()):
        _expire(run, lease)


def _expire(run: Hashable, lease: Lease) -> None:
    with _lock:
        if _kept.get(run) is not lease:
            return
        del _kept[run]
    lease.close()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    _kept.clear()


posix.after_fork(_after_fork)
