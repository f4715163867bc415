"""The workers that have joined the home, and which of them should run a definition.

`Role` in `protocol/work.py` describes the four kinds of worker.
"""

from typing import NamedTuple

from msgspec import Struct, field

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.dispatch.quarantine import Quarantine, RevisionKey
from axiom_nb.engine.dispatch.runners import Runners
from axiom_nb.engine.signals import Signal
from axiom_nb.model import remedies
from axiom_nb.model.contents import Executable, PythonCode
from axiom_nb.model.definitions import Definition
from axiom_nb.protocol.from_workers import ExpectWorkers, RunnerExited
from axiom_nb.protocol.to_workers import Retire
from axiom_nb.protocol.work import Capabilities, Delays, Isolation, Role

# The first limit is lower, so that one definition whose jobs hang leaves room for the others.
_SOLOS_PER_DEFINITION, _SOLOS_PER_PLACE = 8, 32
_NOBODY_EXECUTES = (
    "No process that executes has the home open. Open it in a notebook, "
    "turn on Keep running in JupyterLab, or run `axiom-nb serve`."
)
_NO_DASK = f"{remedies.USE_DASK} [dask] in the home's settings.toml."


class Worker(Struct):
    id: str
    capabilities: Capabilities
    jobs: set[int] = field(default_factory=set)
    is_retiring: bool = False
    # The revisions that it has said it cannot run, and why.
    unfit: dict[RevisionKey, str] = field(default_factory=dict)
    # For a solo: the revision that it was last chosen for.
    chosen_for: RevisionKey | None = None
    delays: Delays = field(default_factory=Delays)

    @property
    def role(self) -> Role:
        return self.capabilities["role"]

    @property
    def on_demand(self) -> bool:
        return self.capabilities["role"] in ("runner", "solo")


class Blocked(Struct, frozen=True):
    """The work cannot run until a person does something."""

    reason: str


class Delayed(Struct, frozen=True):
    """The work goes on by itself once it has what it is waiting for."""

    waiting_for: str


class Demand(NamedTuple):
    """A revision that needs a worker."""

    key: RevisionKey
    # These decide where it runs. For an agent, they may be those of one of its tools.
    definition: Definition
    content: Executable
    isolation: Isolation | None


class Workers:
    def __init__(self, batch: Batch, runners: Runners, quarantine: Quarantine) -> None:
        self._batch, self._runners, self._quarantine = batch, runners, quarantine
        self.by_id: dict[str, Worker] = {}
        # These were alive when this host took over. Until they have joined, no work is called blocked.
        self.expected: set[str] = set()
        # The runners that have yet to finish any work.
        self.unproven: set[str] = set()
        # Whether any process that a user opened executes work.
        self.executing = False
        # Work that had no worker may have one now.
        self.changed: Signal[[]] = Signal()
        self.solo_freed: Signal[[]] = Signal()
        # Is sent the id of a worker that has left or joined afresh, and so may have lost messages.
        self.interrupted: Signal[[str]] = Signal()

    # Who is there.

    def are_expected(self) -> bool:
        return bool(self.expected)

    def expect(self, command: ExpectWorkers) -> None:
        self.expected = set(command.workers) - self.by_id.keys()
        self.announce_change()

    def add(self, id: str, capabilities: Capabilities) -> Worker:
        self.expected.discard(id)
        self.interrupted.send(id)
        self._runners.joined(id)
        self._runners.starter_left(id)  # It may have missed a message that asked it to start a runner.
        worker = self.by_id[id] = Worker(id, capabilities)
        if worker.on_demand:
            self.unproven.add(id)
        return worker

    def update(self, id: str, capabilities: Capabilities) -> Worker | None:
        if worker := self.by_id.pop(id, None):
            worker.capabilities = capabilities
            self.by_id[id] = worker  # It goes last, so that the process that defined a function last runs it.
        return worker

    def remove(self, id: str, crashed_while_idle: bool) -> None:
        if (worker := self.by_id.pop(id, None)) and id in self.unproven and crashed_while_idle:
            self._runners.failed(worker.capabilities["place"], "It died before it had begun any work.")
        self.expected.discard(id)
        self.unproven.discard(id)
        self.interrupted.send(id)
        self._runners.starter_left(id)

    def runner_exited(self, command: RunnerExited) -> None:
        if self._runners.exited(command.runner, command.why):
            self.announce_change()

    def announce_change(self) -> None:
        self.executing = any(not worker.on_demand for worker in self.by_id.values())
        if not self.executing and not self.expected:
            for worker in self.by_id.values():
                self._retire(worker)
        self.changed.send()

    def reconsider(self) -> None:
        """A user has changed something, so what could not run before is tried again."""
        self._runners.forget_failures()
        for worker in self.by_id.values():
            worker.unfit.clear()
        self.announce_change()

    def are_only_kernels(self) -> bool:
        roles = {worker.role for worker in self.by_id.values()}
        return "kernel" in roles and "process" not in roles

    def schedule_warnings(self) -> list[str]:
        if not self.are_only_kernels():
            return []
        return [
            "Schedules fire only while a process has the home open, and now that is only a kernel. "
            "To keep them firing with every notebook closed, turn on Keep running in JupyterLab, "
            "or run `axiom-nb serve`."
        ]

    # What they report.

    def job_done(self, id: str, job: int) -> None:
        if worker := self.by_id.get(id):
            worker.jobs.discard(job)
            if worker.capabilities["role"] == "solo":
                self.solo_freed.send()

    def proved(self, id: str) -> None:
        """An `unproven` runner has finished some work."""
        self.unproven.remove(id)
        self._runners.worked(self.by_id[id].capabilities["place"])

    def declined(self, id: str, key: RevisionKey, unfit: str | None, needs_user: bool) -> None:
        """A user's process that is unfit keeps its other work. A runner that is unfit is replaced."""
        if needs_user:
            self._quarantine.needs_user.add(key)
        if not unfit or not (worker := self.by_id.get(id)):
            return
        worker.unfit[key] = unfit
        if worker.on_demand and not worker.is_retiring:
            if id in self.unproven:
                self._runners.failed(worker.capabilities["place"], unfit)
            self._retire(worker)

    # Choosing one.

    def choose(self, demand: Demand, wanted: int) -> Worker | Blocked | Delayed:
        """`wanted` is the number of jobs that could start now."""
        key, definition, content, isolation = demand
        code = content.code
        users = [worker for worker in reversed(self.by_id.values()) if not worker.on_demand]
        definers = []
        if code and not content.executor and isolation != "solo":
            definers = [worker for worker in users if code.digest in worker.capabilities["functions"]]
        for worker in definers:
            if key not in worker.unfit:
                return worker
        if self.expected:
            return Delayed("the other processes to reconnect after a change of host")
        if code and code.why_not_portable:
            why_unfit = definers[0].unfit[key] if definers else None
            return Blocked(_needs_its_own_process(definition, code, why_unfit))
        if not users:
            return Blocked(_NOBODY_EXECUTES)
        if on_dask := content.executor == "dask":
            given = [worker for worker in users if "dask" in worker.capabilities]
            if not (users := [worker for worker in given if worker.capabilities["dask"] is None]):
                why = (
                    f"{given[0].capabilities['dask']} The run goes on once it answers." if given else _NO_DASK
                )
                return Blocked(f"The action {definition.name!r} runs on Dask. {why}")
        if on_dask or not code:
            # Such a job needs nothing from its worker, so it goes to the one that is likeliest to stay.
            return min(users, key=lambda worker: (worker.role == "kernel", len(worker.jobs)))
        role: Role = "solo" if content.executor == "process" or isolation == "solo" else "runner"
        return self._choose_runner(demand, code.place, role, wanted, users[-1])

    def _choose_runner(
        self, demand: Demand, place: list[str], role: Role, wanted: int, starter: Worker
    ) -> Worker | Blocked | Delayed:
        """For stored source, which any process in the right place can run."""
        name, is_solo = demand.definition.name, role == "solo"
        there = [
            worker
            for worker in self.by_id.values()
            if worker.capabilities["place"] == place and (worker.role == "solo") == is_solo
            if not worker.is_retiring and demand.key not in worker.unfit
        ]
        for worker in there:
            if not (is_solo and worker.jobs):
                worker.chosen_for = demand.key
                return worker
        if why := self._runners.why_unusable(place):
            return Blocked(
                f"The stored source of {name!r} needs {place[0]} in {place[1]}, which did not "
                f"start: {why}\nRepair that and open the home again, or define {name!r} again."
            )
        its_own = sum(worker.chosen_for == demand.key for worker in there)
        room = min(_SOLOS_PER_DEFINITION - its_own, _SOLOS_PER_PLACE - len(there)) if is_solo else 1
        apart = f". Since a crash, {name!r} runs apart from other work" if demand.isolation else ""
        if room <= 0:
            return Delayed(f"a free process: {len(there)} are busy, {its_own} of them with {name!r}{apart}")
        self._runners.start(role, place, starter.id, min(wanted, room))
        return Delayed(f"a runner that is starting: {place[0]} in {place[1]}{apart}")

    def _retire(self, worker: Worker) -> None:
        worker.is_retiring = True
        self._batch.send(worker.id, Retire())


def _needs_its_own_process(definition: Definition, code: PythonCode, why_unfit: str | None) -> str:
    reason = f"The {definition.kind} {definition.name!r} runs only in the process that defined it."
    if why_unfit:
        return f"{reason} {why_unfit} Restart it and define {definition.name!r} again, and the run goes on."
    return (
        f"{reason} {code.why_not_portable} Run the cell that defines {definition.name!r}, in "
        f"{definition.origin}, and the run goes on."
        + (f" {remedies.UPGRADE_IF_EDITED}" if definition.kind == "workflow" else "")
    )
