"""Says what a run's queued work is waiting for. This is worked out on request, and never stored."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.dispatch.activations import Activations, FunctionState
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.workers import Workers
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.concurrency import RunConcurrency
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.steps.cached import ResultCache
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.model.steps import action_of
from axiom_nb.protocol.from_workers import ReportDelays
from axiom_nb.protocol.queries import GetDelays
from axiom_nb.protocol.to_workers import InterruptFunction
from axiom_nb.protocol.work import SlowActivation

# A run whose function has not waited for a step in this long gets a warning.
_WARN_AFTER_S = 5


class Delays:
    def __init__(
        self,
        batch: Batch,
        cache: RunCache,
        workers: Workers,
        attempts: Attempts,
        activations: Activations,
        functions: FunctionDecider,
        warnings: Warnings,
        results: ResultCache,
        concurrency: RunConcurrency,
    ) -> None:
        self._results = results
        self._batch, self._cache, self._workers, self._attempts = batch, cache, workers, attempts
        self._activations, self._functions, self._warnings = activations, functions, warnings
        self._concurrency = concurrency

    def of_run(self, query: GetDelays) -> list[tuple[int | None, str]]:
        if not (run := self._cache.in_memory(query.id)):  # A run with queued work is always in memory.
            return []
        if cause := self._concurrency.waiting_for(run):
            return [(n if n in run.steps else None, cause) for n in sorted(run.busy)]
        state = self._functions.states.get(run.state.n)
        found: list[tuple[int | None, str | None]] = [(None, self._of_function(state))] if state else []
        at_workers = {
            job: cause
            for worker in self._workers.by_id.values()
            for cause, ids in worker.delays.get("jobs", {}).items()
            for job in ids
        }
        found += [
            (step.n, self._attempts.waiting_for(("action", action), step.n, at_workers))
            for step in run.steps.values()
            if (action := action_of(step)) and step.status == "running"
        ]
        found += [(step.n, self._results.waiting_for(step)) for step in run.steps.values()]
        return [(n, cause) for n, cause in found if cause]

    def report(self, report: ReportDelays) -> None:
        if worker := self._workers.by_id.get(report.worker):
            worker.delays = report.delays
        for slow in report.delays.get("activations", ()):
            if not (state := self._activations.unanswered.get(slow["run"])) or state.sent != slow["position"]:
                self._batch.send(report.worker, InterruptFunction(slow["run"], slow["position"]))
                continue
            self._activations.stop_counting(state)
            if slow["seconds"] >= _WARN_AFTER_S and not slow["is_loading"]:
                self._warnings.add_once(state.run, "slow body", _warning(state.run.start.workflow, slow))

    def _of_function(self, state: FunctionState) -> str | None:
        if state.sent is None:
            return state.queue.waiting_for if state.queue else None
        worker = self._workers.by_id.get(state.worker or "")
        delays, (_, name, revision) = worker.delays if worker else {}, state.key
        for slow in delays.get("activations", ()):
            if slow["position"] == state.sent:
                what = "the imports and setups" if slow["is_loading"] else "the function"
                return f"{what} of {name!r}, running for {slow['seconds']} s{_at(slow)}"
        return next((why for *key, why in delays.get("workflows", ()) if key == [name, revision]), None)


def _at(slow: SlowActivation) -> str:
    return f", at {slow['line']}" if slow["line"] else ""


def _warning(workflow: str, slow: SlowActivation) -> str:
    return (
        f"The function of {workflow!r} ran for {slow['seconds']} s without waiting for a step{_at(slow)}\n"
        "Its steps begin and end only while it waits. Wait with step.result() or ctx.sleep(), and move slow "
        "work into an action."
    )
