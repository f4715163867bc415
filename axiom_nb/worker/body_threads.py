"""The threads that run a worker's bodies. One that a body keeps is set aside, and the other runs go on."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from axiom_nb.protocol.activations import Activation, Decision, Declined
from axiom_nb.protocol.work import Delays, SlowActivation
from axiom_nb.worker.bodies import BODY_BYTES, MOST_PARKED, Bodies, Running
from axiom_nb.worker.stalls import Stall

# Each workflow has a thread to itself until there are this many. As many again keep parked bodies.
_THREADS = 16
# A body that keeps its thread for this long has stalled. Once one has, the next is given only a moment.
_STALL_S = 1.0
# Stalled bodies of one revision, those among them that compute, and all in the process.
_STALLED, _COMPUTING, _STALLED_IN_ALL = 128, 4, 512

_Revision = tuple[str, int]


class BodyThreads:
    def __init__(self, start: Callable[[], Bodies], decided: Callable[[list[Decision]], None]) -> None:
        self._start, self._decided = start, decided
        self._lock = threading.Lock()
        self._of_workflow: dict[str, Bodies] = {}
        # Those that take new work; and those that stalled, which serve only their parked bodies.
        self._serving: list[Bodies] = []
        self._aside: list[Bodies] = []
        self._stalls: dict[Bodies, Stall] = {}
        self._last_seen: dict[Bodies, tuple[Running, float]] = {}
        # The activations that have no thread, by run, and for each revision why.
        self._held: dict[int, Activation] = {}
        self._full: dict[_Revision, str] = {}

    @property
    def busy(self) -> bool:
        """With work that some run waits for."""
        working = (b for b in (*self._serving, *self._aside) if b.is_working or not b.queue.empty())
        return bool(self._held) or any(
            not ((s := self._stalls.get(b)) and s.revision is None) for b in working
        )

    @property
    def needs_watching(self) -> bool:
        return self.busy or bool(self._stalls)

    def take(self, activation: Activation) -> None:
        with self._lock:
            if not (self._aside or self._full) and (bodies := self._of_workflow.get(activation.workflow)):
                bodies.queue.put(activation)
            else:
                self._route(activation)

    def forget(self, workflow: str, run: int) -> None:
        with self._lock:
            self._held.pop(run, None)
            if bodies := self._of_workflow.get(workflow):
                bodies.queue.put(run)
            for bodies in self._aside:
                if bodies.holds(run):
                    bodies.queue.put(run)

    def interrupt(self, run: int, position: int) -> None:
        """No run waits for that activation any longer."""
        with self._lock:
            for bodies, stall in self._stalls.items():
                if bodies.running is stall.running and _activation_of(stall.running) == (run, position):
                    stall.interrupt()

    def watch(self) -> Delays:
        """To be called several times a second while it `needs_watching`."""
        with self._lock:
            now = time.monotonic()
            self._release_returned()
            for bodies in (*self._serving, *self._aside):
                if decisions := bodies.take_decisions():
                    self._decided(decisions)
                if bodies not in self._stalls:
                    self._look_at(bodies, now)
            self._full = self._full_revisions()
            held, self._held = self._held, {}
            for activation in held.values():
                self._route(activation)
            self._share_room()
            holding = {(activation.workflow, activation.revision) for activation in self._held.values()}
            return {
                "activations": [_described(stall, now) for stall in self._stalls.values()],
                "workflows": [(*key, why) for key, why in self._full.items() if key in holding],
            }

    def close(self) -> None:
        with self._lock:
            for bodies in (*self._serving, *self._aside):
                bodies.queue.put(None)

    def _route(self, activation: Activation) -> None:
        run = activation.run
        for bodies in self._aside if activation.after else ():
            if bodies.holds(run) and self._is_free(bodies):
                return bodies.queue.put(activation)
        if len(self._stalls) >= _STALLED_IN_ALL:
            why = f"{len(self._stalls)} functions of workflows are stuck in the process."
            return self._decided([Decision(run, activation.position, [], Declined(why))])
        if not self._full or (activation.workflow, activation.revision) not in self._full:
            try:
                return self._thread_of(activation.workflow).queue.put(activation)
            except RuntimeError as error:
                self._full[activation.workflow, activation.revision] = f"a free thread: {error}"
        self._held[run] = activation
        return None

    def _is_free(self, bodies: Bodies) -> bool:
        stall = self._stalls.get(bodies)
        return stall is None or not (stall.is_interrupted or bodies.running is stall.running)

    def _thread_of(self, workflow: str) -> Bodies:
        if (bodies := self._of_workflow.get(workflow)) is None:
            shares = Counter(self._of_workflow.values())
            if len(self._serving) < _THREADS:
                self._serving.append(self._start())
            bodies = self._of_workflow[workflow] = min(self._serving, key=shares.__getitem__)
        return bodies

    def _look_at(self, bodies: Bodies, now: float) -> None:
        running, seen = bodies.running, self._last_seen.pop(bodies, None)
        if running is None:
            return
        since = seen[1] if seen and seen[0] is running else now
        revision = running.activation and (running.activation.workflow, running.activation.revision)
        has_stalled = any(stall.revision == revision for stall in self._stalls.values())
        if now - since <= (0 if has_stalled else _STALL_S):
            self._last_seen[bodies] = running, since
            return
        self._stalls[bodies] = Stall(bodies.thread, running, since)
        if bodies in self._serving:
            self._serving.remove(bodies)
            self._aside.append(bodies)
            self._of_workflow = {name: b for name, b in self._of_workflow.items() if b is not bodies}
        self._held = {activation.run: activation for activation in bodies.take_activations()} | self._held

    def _release_returned(self) -> None:
        """Ends the threads that were set aside, once they keep no parked body or are too many."""
        for bodies, stall in list(self._stalls.items()):
            if bodies.running is not stall.running:
                del self._stalls[bodies]
                if stall.is_interrupted:
                    self._end(bodies)
        idle = [b for b in self._aside if not b.is_working and b.queue.empty()]
        for index, bodies in enumerate(reversed(idle)):
            if index >= _THREADS or not bodies.parked_bytes:
                self._end(bodies)

    def _end(self, bodies: Bodies) -> None:
        self._aside.remove(bodies)
        self._last_seen.pop(bodies, None)
        bodies.queue.put(None)

    def _full_revisions(self) -> dict[_Revision, str]:
        by_revision: dict[_Revision, list[Stall]] = {}
        for stall in self._stalls.values():
            if stall.revision:
                by_revision.setdefault(stall.revision, []).append(stall)
        full = {}
        for key, stalls in by_revision.items():
            if any(stall.running.is_loading for stall in stalls):
                full[key] = f"the imports and setups of {key[0]!r}"
            elif len(stalls) >= _STALLED or sum(stall.is_computing() for stall in stalls) >= _COMPUTING:
                full[key] = f"a free thread: {len(stalls)} runs of {key[0]!r} keep theirs without waiting"
        return full

    def _share_room(self) -> None:
        """Each may fill what the others leave, and always has its own share."""
        threads, room = (*self._serving, *self._aside), MOST_PARKED * BODY_BYTES
        free = room - sum(bodies.parked_bytes for bodies in threads)
        for bodies in threads:
            bodies.room_bytes = max(room // len(threads), bodies.parked_bytes + free)
            if bodies.parked_bytes > bodies.room_bytes and not bodies.is_working:
                bodies.queue.put(0)  # No run has that number, but the thread then makes room.


def _activation_of(running: Running) -> tuple[int, int]:
    return running.run, running.activation.position if running.activation else 0


def _described(stall: Stall, now: float) -> SlowActivation:
    run, position = _activation_of(stall.running)
    return {
        "run": run,
        "position": position,
        "seconds": int(now - stall.since),
        "line": stall.line(),
        "is_loading": stall.running.is_loading,
    }
