"""Says what a run's queued work is waiting for. It is worked out when asked, and never stored."""

from axiom_nb.engine.activations import Body
from axiom_nb.engine.part import Part, command
from axiom_nb.protocol.work import Delays as WorkerDelays
from axiom_nb.protocol.work import SlowTurn

# A body that has not waited for a step in this long gets a warning.
_WARN_AFTER_S = 5


class Delays(Part):
    @command
    def waiting_for(self, id: str) -> list[tuple[int | None, str]]:
        """For each queued step its number, or None for the workflow's function, and what it waits for."""
        core = self.core
        if not (run := core.cache.in_memory(id)):  # A run with queued work is always in memory.
            return []
        body = core.functions.body_of(run)
        found: list[tuple[int | None, str | None]] = [(None, self._of_body(body))] if body else []
        jobs = {
            job: cause
            for worker in core.registry.workers.values()
            for cause, ids in worker.delays.get("jobs", {}).items()
            for job in ids
        }
        found += [
            (step.n, core.attempts.waiting_for(("action", step.spec["action"]), step.n, jobs))
            for step in run.steps.values()
            if step.kind == "action" and step.status == "running"
        ]
        return [(n, cause) for n, cause in found if cause]

    @command
    def report_delays(self, worker: str, delays: WorkerDelays) -> None:
        core = self.core
        if found := core.registry.workers.get(worker):
            found.delays = delays
        for slow in delays.get("turns", ()):
            if not (body := core.turns.asked.get(slow["run"])) or body.asked != slow["position"]:
                core.send(worker, "interrupt", slow["run"], slow["position"])
                continue
            core.turns.leave_window(body)
            if slow["seconds"] >= _WARN_AFTER_S and not slow["is_loading"]:
                core.warnings.add_once(body.run, "slow body", _warning(body.run.start.workflow, slow))

    def _of_body(self, body: Body) -> str | None:
        if body.asked is None:
            return body.queue.waiting_for if body.queue else None
        worker = self.core.registry.workers.get(body.worker or "")
        delays, (_, name, revision) = worker.delays if worker else {}, body.key
        for slow in delays.get("turns", ()):
            if slow["position"] == body.asked:
                what = "the imports and setups" if slow["is_loading"] else "the function"
                return f"{what} of {name!r}, running for {slow['seconds']} s{_at(slow)}"
        return next((why for *key, why in delays.get("workflows", ()) if key == [name, revision]), None)


def _at(slow: SlowTurn) -> str:
    return f", at {slow['line']}" if slow["line"] else ""


def _warning(workflow: str, slow: SlowTurn) -> str:
    return (
        f"The function of {workflow!r} ran for {slow['seconds']} s without waiting for a step{_at(slow)}\n"
        "Its steps begin and end only while it waits. Wait with step.result() or ctx.sleep(), and move slow "
        "work into an action."
    )
