"""What happens to the work in progress when a worker joins, changes or leaves."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.dispatch.activations import Activations
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.quarantine import Crash, Quarantine
from axiom_nb.engine.dispatch.workers import Worker, Workers
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.protocol.from_workers import Join, Leave, UpdateCapabilities


class WorkerCommands:
    def __init__(
        self,
        batch: Batch,
        workers: Workers,
        attempts: Attempts,
        activations: Activations,
        quarantine: Quarantine,
        functions: FunctionDecider,
    ) -> None:
        self._reader, self._workers, self._attempts = batch.reader, workers, attempts
        self._activations, self._quarantine, self._functions = activations, quarantine, functions

    def join(self, command: Join) -> None:
        worker = self._workers.add(command.worker, command.capabilities)
        self._attempts.worker_joined(worker, command.holding)
        self._functions.worker_left(worker.id)  # Its earlier activations may have been lost.
        self._capabilities_changed(worker)

    def update_capabilities(self, command: UpdateCapabilities) -> None:
        if worker := self._workers.update(command.worker, command.capabilities):
            self._functions.retry_blocked()
            if not worker.on_demand:
                self._attempts.retry_blocked()
            self._capabilities_changed(worker)

    def leave(self, command: Leave) -> None:
        self._workers.remove(command.worker, crashed_while_idle=command.crashed and not command.begun)
        crash = self._crash(command.worker, command.begun or []) if command.crashed else None
        self._attempts.worker_left(command.worker, command.begun, crash)
        self._functions.worker_left(command.worker, crash)
        self._workers.announce_change()

    def _capabilities_changed(self, worker: Worker) -> None:
        # The arrival of a runner is no sign that a user has repaired anything.
        return self._workers.announce_change() if worker.on_demand else self._workers.reconsider()

    def _crash(self, worker: str, marks: list[int]) -> Crash:
        """Finds the suspects among the marks that a dead worker left."""
        begun, functions = {mark for mark in marks if mark > 0}, self._activations.under_way()
        suspects = {n for n in begun if self._attempts.is_python(n) or n in functions}
        # A solo stops its job by exiting. Any other worker may have died of a thread that it had abandoned.
        stopped = [n for n in begun - suspects if not self._attempts.running(n)]
        if stopped and not worker.startswith("solo-"):
            for n, action in self._reader.read("abandoned_actions", attempts=stopped):
                suspects.add(n)
                self._quarantine.open("action", action)
        return Crash(frozenset(suspects), frozenset(-mark for mark in marks if mark < 0))
