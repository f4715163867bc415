"""The workers on the home, and which of them should run a definition."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part, command
from axiom_nb.model.definitions import Definition
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import Offer

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

_SOLOS_PER_PLACE = 8
_NOBODY_EXECUTES = (
    "No process that executes has the home open. Open it in a notebook, "
    "turn on Keep running in JupyterLab, or run `axiom-nb serve`."
)
_NO_DASK = "Call ax.use_dask(address), or set address under [dask] in the home's settings.toml."


@dataclass
class Worker:
    id: str
    offer: Offer
    jobs: set[int] = field(default_factory=set)
    retiring: bool = False

    @property
    def on_demand(self) -> bool:
        return self.offer["role"] in ("runner", "solo")


@dataclass(frozen=True)
class Blocked:
    reason: str


class Roster(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.workers: dict[str, Worker] = {}
        # Alive when this host took over, and yet to join. Until they do, nothing is judged to be missing.
        self._expected: set[str] = set()
        # Runners that have been asked for, by id: their role and place, and who is starting them.
        self._starting: dict[str, tuple[str, list[str], str]] = {}
        self._unusable: dict[tuple[str, ...], str] = {}
        self.executing = False

    def known(self) -> set[str]:
        return self.workers.keys() | self._expected | self.core.attempts.workers()

    def in_progress(self) -> bool:
        return bool(self._expected)

    def reconsider(self) -> None:
        """Something has changed that may free blocked work."""
        self._unusable.clear()
        self._staff_changed()

    def schedule_warnings(self) -> list[str]:
        roles = {worker.offer["role"] for worker in self.workers.values()}
        if "process" in roles or "kernel" not in roles:
            return []
        return [
            "Schedules fire only while a process has the home open, and now that is only a kernel. "
            "To keep them firing with every notebook closed, turn on Keep running in JupyterLab, "
            "or run `axiom-nb serve`."
        ]

    @command
    def expect(self, workers: list[str]) -> None:
        self._expected = set(workers) - self.workers.keys()
        self._staff_changed()

    @command
    def join(self, worker: str, offer: Offer, holding: list[int]) -> None:
        core = self.core
        self._expected.discard(worker)
        self._starting.pop(worker, None)
        self.workers[worker] = Worker(worker, offer)
        core.attempts.rejoined(worker, holding)
        core.functions.worker_left(worker)
        self.reconsider()

    @command
    def offer(self, worker: str, offer: Offer) -> None:
        if found := self.workers.pop(worker, None):
            found.offer = offer
            self.workers[worker] = found  # Last, so whoever defined something most recently runs it.
            self.core.functions.retry_blocked()
            if not found.on_demand:
                self.core.attempts.retry_blocked()
            self.reconsider()

    @command
    def leave(self, worker: str, begun: list[int] | None, crashed: bool) -> None:
        self.workers.pop(worker, None)
        self._expected.discard(worker)
        self._starting = {id: start for id, start in self._starting.items() if start[2] != worker}
        self.core.attempts.worker_left(worker, begun, crashed)
        self.core.functions.worker_left(worker, crashed)
        self._staff_changed()

    @command
    def runner_exited(self, runner: str, why: str) -> None:
        if started := self._starting.pop(runner, None):
            self._unusable[tuple(started[1])] = why
            self._staff_changed()

    def job_done(self, worker: str, job: int) -> None:
        if found := self.workers.get(worker):
            found.jobs.discard(job)
            if found.offer["role"] == "solo":
                self.core.attempts.reconsider()

    def worker_for(self, definition: Definition, content: JsonObject, wanted: int) -> Worker | Blocked | None:
        """None means that one is on its way. `wanted` is how many jobs could start now."""
        users = [worker for worker in reversed(self.workers.values()) if not worker.on_demand]
        if "code" in content and not content.get("executor"):
            for worker in users:
                if content["code"] in worker.offer["functions"]:
                    return worker
        if self._expected:
            return None
        if "code" in content and not content["source"]["available"]:
            return Blocked(
                f"The {definition.kind} {definition.name!r} runs only in the process that defined it. "
                f"{content['source']['why_not']} Run the cell that defines {definition.name!r}, in "
                f"{definition.origin}, and the run goes on."
                + (
                    " If it has been edited since, call run.upgrade()."
                    if definition.kind == "workflow"
                    else ""
                )
            )
        if not users:
            return Blocked(_NOBODY_EXECUTES)
        if on_dask := content.get("executor") == "dask":
            given = [worker for worker in users if "dask" in worker.offer]
            if not (users := [worker for worker in given if worker.offer["dask"] is None]):
                why = f"{given[0].offer['dask']} The run goes on once it answers." if given else _NO_DASK
                return Blocked(f"The action {definition.name!r} runs on Dask. {why}")
        if on_dask or "code" not in content:
            # Such a job needs nothing from its worker, so the one likeliest to stay is best.
            return min(users, key=lambda worker: (worker.offer["role"] == "kernel", len(worker.jobs)))
        return self._for_stored_source(definition, content, wanted, users[-1])

    def _for_stored_source(
        self, definition: Definition, content: JsonObject, wanted: int, starter: Worker
    ) -> Worker | Blocked | None:
        place, role = content["place"], "solo" if content.get("executor") == "process" else "runner"
        there = [
            worker
            for worker in self.workers.values()
            if worker.offer["place"] == place and (worker.offer["role"] == "solo") == (role == "solo")
        ]
        for worker in there:
            if not worker.retiring and not (role == "solo" and worker.jobs):
                return worker
        if why := self._unusable.get(tuple(place)):
            return Blocked(
                f"The stored source of {definition.name!r} needs {place[0]} in {place[1]}, which did not "
                f"start: {why}\nRepair that and open the home again, or define {definition.name!r} again."
            )
        coming = sum(start[:2] == (role, place) for start in self._starting.values())
        room = min(wanted, _SOLOS_PER_PLACE - len(there)) if role == "solo" else min(wanted, 1)
        for _ in range(room - coming):
            runner = f"{role}-{self.core.new_id()[:8]}"
            self._starting[runner] = role, place, starter.id
            self.core.send(starter.id, "start_runner", runner, role, place)
        return None

    def _staff_changed(self) -> None:
        self.executing = any(not worker.on_demand for worker in self.workers.values())
        if not self.executing and not self._expected:
            for worker in self.workers.values():
                worker.retiring = True
                self.core.send(worker.id, "retire")
        self.core.attempts.reconsider()
        self.core.functions.reconsider()
