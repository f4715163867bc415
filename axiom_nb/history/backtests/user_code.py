"""Runs the user's code for a backtest: the workflow's function, stubs, and the actions named in `live=`.

It uses the worker's own classes. The simulation waits for each call, so none takes any virtual time.
"""

import sys
from queue import SimpleQueue
from typing import Any, cast

from axiom_nb import values
from axiom_nb.actions.library import Function, Library
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.history.backtests.simulation import Simulation, Stopped
from axiom_nb.model.contents import Executable, PythonCode
from axiom_nb.model.failures import raised
from axiom_nb.model.home import Home
from axiom_nb.model.runs import Run
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.activations import Activation, Decision
from axiom_nb.protocol.from_workers import ReportJobs
from axiom_nb.protocol.link import Acknowledge, ignore
from axiom_nb.protocol.messages import Message, R, WorkerCommand
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.worker.bodies import Bodies
from axiom_nb.worker.jobs import Jobs

WORKER = "backtest"


class _Borrowed(Library):
    """The backtest's definitions, with the functions and components of the home's handle."""

    def __init__(self, link: "UserCode", lender: Library, functions: dict[str, Function]) -> None:
        super().__init__(link, lender._resolve)
        self.live, self._components = lender.live | functions, lender._components

    def can_run(self, code: PythonCode) -> bool:
        return True


class UserCode:
    """It implements `Link` and `Marks`, which the worker's classes need."""

    def __init__(self, sim: Simulation, home: Home, lender: Library, functions: dict[str, Function]) -> None:
        self._sim, self._home = sim, home
        self._done: SimpleQueue[Json] = SimpleQueue()
        library = _Borrowed(self, lender, functions)
        self._jobs = Jobs(WORKER, home, self, self, library)
        # Replaying a body would need the store, so none is ever dropped.
        self._bodies = Bodies(home, self, library, self._done.put, most_parked=sys.maxsize)
        self._stubs: dict[int, PythonAction] = {}
        # The runs of each subject, oldest first.
        self.runs: dict[str, list[Run]] = {}

    def activate(self, activation: Activation) -> list[Decision]:
        self._bodies.queue.put(activation)
        return cast(list[Decision], self._result())

    def forget(self, run: int) -> None:
        self._bodies.queue.put(run)

    def perform(self, job: Job) -> Outcome:
        self._jobs.take(job)
        with self._sim.stop.calling(lambda: self._jobs.stop(job["id"])):
            return cast(Outcome, self._result())

    def stub(self, stub: object, job: Job) -> Outcome:
        if isinstance(stub, type) and issubclass(stub, BaseException):
            stub = stub()
        if isinstance(stub, BaseException):
            return {"error": raised(stub)}
        catalog = self._sim.core.parts.catalog
        workflow = self._sim.core.parts.cache.require(job["run_id"]).start.workflow
        involved = (
            d
            for d in catalog.current()
            if (d.kind, d.name) == ("workflow", workflow) or d.name == job["name"]
        )
        contents = (catalog[d.kind].newest[d.name] for d in involved)
        exact = any(isinstance(each, Executable) and each.values == "exact" for each in contents)
        if callable(stub):
            function = self._stubs.get(id(stub)) or self._stubs.setdefault(id(stub), PythonAction(stub))
            return function.run(job, self._home, self._sim.stop, exact=exact)
        return {"output": values.encode(stub, f"The stub for {job['step']!r}", self._home, exact=exact)}

    def close(self) -> None:
        self._bodies.queue.put(None)

    def post(self, message: WorkerCommand, respond: Acknowledge = ignore) -> None:
        respond(None)
        for _, _, outcome in message.outcomes if isinstance(message, ReportJobs) else ():
            self._done.put(outcome)

    def call(self, message: Message[R], /) -> R:
        """Workers' classes ask only for definitions."""
        return self._sim.core.handle(message)

    def read(self, query: str, /, **params: Json) -> list[Json]:
        if query == "previous_run":  # From memory, since storing the facts first would take far longer.
            ended = (run for run in reversed(self.runs[params["subject"]]) if not run.active)
            ended = (run for run in ended if run.start.workflow == params["workflow"])
            return [_summary(run) for run in ended if params["status"] in (None, run.state.status)][:1]
        self._sim.fold()
        return self._sim.store.read(query, **params)

    def mark(self, job: int, durably: bool) -> int:
        return 0

    def unmark(self, slot: int) -> None:
        """A backtest never recovers from a crash, so it keeps no marks."""

    def _result(self) -> Any:
        with self._sim.stop.calling(lambda: self._done.put(None)):
            if (result := self._done.get()) is None:
                raise Stopped
        return result


def _summary(run: Run) -> JsonObject:
    state = {key: getattr(run.state, key) for key in ("status", "revision", "version", "failure_reason")}
    times = {"started_at": run.start.started_at, "ended_at": run.state.ended_at}
    return {"id": run.start.id, **state, "context": run.context, **times}
