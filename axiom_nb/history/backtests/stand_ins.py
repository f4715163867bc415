"""Passes each job, activation and task of the core to its stand-in."""

from typing import Any

from axiom_nb.history.backtests.actors import Actors
from axiom_nb.history.backtests.people import People
from axiom_nb.history.backtests.script import Script
from axiom_nb.history.backtests.user_code import WORKER
from axiom_nb.model.steps import Step
from axiom_nb.protocol.activations import Activation
from axiom_nb.protocol.commands import Define
from axiom_nb.protocol.from_workers import FoundKey, ItemPosted, ReportCacheKeys, ReportDecisions
from axiom_nb.protocol.messages import ToWorker
from axiom_nb.protocol.to_workers import ComputeCacheKey, ForgetRun, PostItem, RunJob, StopJob
from axiom_nb.services.definitions import entries


class StandIns:
    def __init__(self, script: Script) -> None:
        self._script, self._sim, self._parts = script, script.sim, script.sim.core.parts
        self._actors, self._people = Actors(script), People(script)
        self._tasks_seen: set[int] = set()

    def written(self, table: str, row: Any) -> None:
        if table == "steps" and row.kind == "action":
            self._action_written(row)
        elif table == "tasks" and row.n not in self._tasks_seen:
            self._tasks_seen.add(row.n)
            self._sim.after(0, self._people.ask, row)
        elif table == "run_starts":
            self._script.code.runs.setdefault(row.subject, []).append(self._parts.cache[row.n])

    def receive(self, message: ToWorker) -> None:
        match message:
            case Activation():
                self._activate(message)
            case ForgetRun():
                self._script.code.forget(message.run)
            case RunJob():
                self._actors.take(message.job)
            case ComputeCacheKey():  # The step's recorded result is replayed instead.
                self._sim.command(ReportCacheKeys([FoundKey(message.step, message.id, None, [])]))
            case StopJob():
                self._actors.stop(message.id)
            case PostItem():
                self._sim.command(ItemPosted(message.item.caller_ref, error=None))

    def _action_written(self, step: Step) -> None:
        script = self._script
        if step.spec.action not in self._parts.catalog.actions.by_name:
            self._sim.after(0, self._make_up_action, step.spec.action)
        if (
            step.due_at is not None
            and step.status == "waiting"
            and step.error
            and script.recordings.taken(step)
        ):
            script.horizon = max(script.horizon, step.due_at)  # Its next attempt has a result too.

    def _make_up_action(self, name: str) -> None:
        """Defines an action that the home lacks, so that it can have a stub."""
        if name not in self._parts.catalog.actions.by_name:
            entry = entries.entry("action", name, entries.action_settings({}))
            self._sim.command(Define([entry], replace=True))

    def _activate(self, activation: Activation) -> None:
        if opening := activation.opening:
            opening["seed"] = self._script.recordings.seed(self._parts.cache[activation.run].start)
        self._sim.command(ReportDecisions(WORKER, self._script.code.activate(activation)))
