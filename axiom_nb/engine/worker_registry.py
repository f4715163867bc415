"""The workers on the home, and which of them should run a definition."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from axiom_nb.engine.part import Part, command
from axiom_nb.engine.quarantine import RevisionKey
from axiom_nb.model.definitions import Definition
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.activations import Decision
from axiom_nb.protocol.work import Capabilities, Delays, Isolation, Outcome, Role

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# The first is lower, so that one definition whose jobs hang leaves room for the others.
_SOLOS_PER_DEFINITION, _SOLOS_PER_PLACE = 8, 32
_NOBODY_EXECUTES = (
    "No process that executes has the home open. Open it in a notebook, "
    "turn on Keep running in JupyterLab, or run `axiom-nb serve`."
)
_NO_DASK = "Call ax.use_dask(address), or set address under [dask] in the home's settings.toml."


@dataclass
class Worker:
    id: str
    offer: Capabilities
    jobs: set[int] = field(default_factory=set)
    retiring: bool = False
    # What it has said that it cannot run, and why.
    unfit: dict[RevisionKey, str] = field(default_factory=dict)
    # For a solo: what it was last chosen for.
    chosen_for: RevisionKey | None = None
    delays: Delays = field(default_factory=Delays)

    @property
    def on_demand(self) -> bool:
        return self.offer["role"] in ("runner", "solo")


@dataclass(frozen=True)
class Blocked:
    reason: str


@dataclass(frozen=True)
class Delayed:
    """The work goes on by itself, once it has what it is waiting for."""

    waiting_for: str


class Demand(NamedTuple):
    key: RevisionKey
    # What decides where it runs. For an agent, that may be one of its tools.
    definition: Definition
    content: JsonObject
    isolation: Isolation | None


class WorkerRegistry(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.workers: dict[str, Worker] = {}
        # Alive when this host took over, and yet to join. Until they do, nothing is judged to be missing.
        self._expected: set[str] = set()
        # The runners that have yet to get any work done.
        self.unproven: set[str] = set()
        self.executing = False

    def known(self) -> set[str]:
        return self.workers.keys() | self._expected | self.core.attempts.workers()

    def in_progress(self) -> bool:
        return bool(self._expected)

    def reconsider(self) -> None:
        """Something has changed that may free blocked work."""
        self.core.runners.try_again()
        for worker in self.workers.values():
            worker.unfit.clear()
        self.workers_changed()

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
        self.workers_changed()

    @command
    def join(self, worker: str, offer: Capabilities, holding: list[int]) -> None:
        core = self.core
        self._expected.discard(worker)
        core.runners.joined(worker)
        core.runners.starter_left(worker)  # It may not have heard what it was to start.
        self.workers[worker] = Worker(worker, offer)
        if self.workers[worker].on_demand:
            self.unproven.add(worker)
        core.attempts.rejoined(worker, holding)
        core.functions.worker_left(worker)
        self._offer_changed(self.workers[worker])

    @command
    def offer(self, worker: str, offer: Capabilities) -> None:
        if found := self.workers.pop(worker, None):
            found.offer = offer
            self.workers[worker] = found  # Last, so whoever defined something most recently runs it.
            self.core.functions.retry_blocked()
            if not found.on_demand:
                self.core.attempts.retry_blocked()
            self._offer_changed(found)

    @command
    def leave(self, worker: str, begun: list[int] | None, crashed: bool) -> None:
        core, found = self.core, self.workers.pop(worker, None)
        if found and worker in self.unproven and crashed and not begun:
            core.runners.failed(found.offer["place"], "It died before it had begun any work.")
        self._expected.discard(worker)
        self.unproven.discard(worker)
        core.runners.starter_left(worker)
        crash = core.quarantine.crash(worker, begun) if crashed else None
        core.attempts.worker_left(worker, begun, crash)
        core.functions.worker_left(worker, crash)
        self.workers_changed()

    def job_done(self, worker: str, job: int) -> None:
        if found := self.workers.get(worker):
            found.jobs.discard(job)
            if found.offer["role"] == "solo":
                self.core.attempts.reconsider()

    def worked(self, worker: str) -> None:
        """For one that is `unproven`."""
        self.unproven.remove(worker)
        self.core.runners.worked(self.workers[worker].offer["place"])

    def declined(self, worker: str, key: RevisionKey, answer: Outcome | Decision) -> None:
        """An unfit process of a user's keeps its other work. A runner ends, and a fresh one comes."""
        if answer.get("needs_user"):
            self.core.quarantine.needs_user.add(key)
        if not (why := answer.get("unfit")) or not (found := self.workers.get(worker)):
            return
        found.unfit[key] = why
        if found.on_demand and not found.retiring:
            if worker in self.unproven:
                self.core.runners.failed(found.offer["place"], why)
            self._retire(found)

    def worker_for(self, demand: Demand, wanted: int) -> Worker | Blocked | Delayed:
        """`wanted` is how many jobs could start now."""
        key, definition, content, isolation = demand
        users = [worker for worker in reversed(self.workers.values()) if not worker.on_demand]
        is_here = "code" in content and not content.get("executor") and isolation != "solo"
        definers = [worker for worker in users if is_here and content["code"] in worker.offer["functions"]]
        for worker in definers:
            if key not in worker.unfit:
                return worker
        if self._expected:
            return Delayed("the other processes to reconnect after a change of host")
        if "code" in content and not content["source"]["available"]:
            return Blocked(_stays_in_its_process(demand, definers[0].unfit[key] if definers else None))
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
        role: Role = "solo" if content.get("executor") == "process" or isolation == "solo" else "runner"
        return self._for_stored_source(demand, role, wanted, users[-1])

    def workers_changed(self) -> None:
        self.executing = any(not worker.on_demand for worker in self.workers.values())
        if not self.executing and not self._expected:
            for worker in self.workers.values():
                self._retire(worker)
        self.core.attempts.reconsider()
        self.core.turns.reconsider()

    def _for_stored_source(
        self, demand: Demand, role: Role, wanted: int, starter: Worker
    ) -> Worker | Blocked | Delayed:
        place, name, is_solo = demand.content["place"], demand.definition.name, role == "solo"
        there = [
            worker
            for worker in self.workers.values()
            if worker.offer["place"] == place and (worker.offer["role"] == "solo") == is_solo
            if not worker.retiring and demand.key not in worker.unfit
        ]
        for worker in there:
            if not (is_solo and worker.jobs):
                worker.chosen_for = demand.key
                return worker
        if why := self.core.runners.why_unusable(place):
            return Blocked(
                f"The stored source of {name!r} needs {place[0]} in {place[1]}, which did not "
                f"start: {why}\nRepair that and open the home again, or define {name!r} again."
            )
        its_own = sum(worker.chosen_for == demand.key for worker in there)
        room = min(_SOLOS_PER_DEFINITION - its_own, _SOLOS_PER_PLACE - len(there)) if is_solo else 1
        apart = f". Since a crash, {name!r} runs apart from other work" if demand.isolation else ""
        if room <= 0:
            return Delayed(f"a free process: {len(there)} are busy, {its_own} of them with {name!r}{apart}")
        self.core.runners.start(role, place, starter.id, min(wanted, room))
        return Delayed(f"a runner that is starting: {place[0]} in {place[1]}{apart}")

    def _offer_changed(self, worker: Worker) -> None:
        # A runner that comes is no sign that anything has been repaired.
        return self.workers_changed() if worker.on_demand else self.reconsider()

    def _retire(self, worker: Worker) -> None:
        worker.retiring = True
        self.core.send(worker.id, "retire")


def _stays_in_its_process(demand: Demand, why_unfit: str | None) -> str:
    _, definition, content, _ = demand
    reason = f"The {definition.kind} {definition.name!r} runs only in the process that defined it."
    if why_unfit:
        return f"{reason} {why_unfit} Restart it and define {definition.name!r} again, and the run goes on."
    return (
        f"{reason} {content['source']['why_not']} Run the cell that defines {definition.name!r}, in "
        f"{definition.origin}, and the run goes on."
        + (" If it has been edited since, call run.upgrade()." if definition.kind == "workflow" else "")
    )
