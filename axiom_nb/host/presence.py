"""Each worker's file in the home. Its lock shows that the worker is alive, and it lists the running jobs."""

import mmap
import os
from contextlib import suppress
from queue import SimpleQueue

from axiom_nb.model.home import Home
from axiom_nb.platform.locks import try_lock
from axiom_nb.protocol.from_workers import Leave

# The first slot is set by an orderly exit. Each of the others holds the id of a job that has begun, or 0.
_SLOTS, _SLOT_BYTES = 8192, 8


class Presence:
    """Mapped into memory, so marking a job costs no system call and still survives SIGKILL."""

    def __init__(self, home: Home, worker: str) -> None:
        home.workers.mkdir(exist_ok=True)
        self._path = home.workers / worker
        # Locked before it has its name, so that it is never taken for a dead worker's.
        lock = try_lock(draft := home.workers / f".{worker}")
        assert lock is not None
        self._lock = lock
        with draft.open("r+b") as file:
            file.write(bytes(_SLOTS * _SLOT_BYTES))
            file.flush()
            self._map = mmap.mmap(file.fileno(), 0)
        draft.rename(self._path)
        self._slots = memoryview(self._map).cast("q")
        self._free: SimpleQueue[int] = SimpleQueue()
        for slot in range(1, _SLOTS):
            self._free.put(slot)

    def mark(self, job: int, durably: bool) -> int:
        self._slots[slot := self._free.get()] = job
        if durably:
            with suppress(ValueError):  # It has just been closed.
                self._map.flush()
        return slot

    def unmark(self, slot: int) -> None:
        self._slots[slot] = 0
        self._free.put(slot)

    def begun(self) -> list[int]:
        return [job for job in self._slots[1:] if job]

    def close(self, acknowledged: bool) -> None:
        """Unless the engine has acknowledged that the worker left, the file stays to tell the next host."""
        self._slots[0] = 1
        if acknowledged:
            self._path.unlink(missing_ok=True)
        # An action that outlives its worker still marks its slot.
        slots, self._slots = self._slots, memoryview(bytearray(self._slots)).cast("q")
        slots.release()
        self._map.close()
        self._lock.release()


def present(home: Home) -> set[str]:
    """The workers that have a file, alive or not."""
    return {name for name in os.listdir(home.workers) if name[0] != "."} if home.workers.is_dir() else set()


def departure(home: Home, worker: str) -> Leave | None:
    """The command that reports how the worker ended, or None while it is alive."""
    try:
        if (lock := try_lock(home.workers / worker, create=False)) is None:
            return None
        lock.release()
        orderly, *jobs = memoryview((home.workers / worker).read_bytes()).cast("q")
    except (FileNotFoundError, ValueError, TypeError):
        return Leave(worker, None, crashed=True)
    except OSError:  # This process may be out of file descriptors. The monitor asks again.
        return None
    return Leave(worker, [job for job in jobs if job], crashed=not orderly)
