"""Hands whatever the core asks of the outside world to the one who stands in for it."""

from typing import Any

from axiom_nb.history.backtests.actors import Actors
from axiom_nb.history.backtests.people import People
from axiom_nb.history.backtests.script import Script
from axiom_nb.history.backtests.user_code import WORKER
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json
from axiom_nb.protocol.activations import Activation
from axiom_nb.services.definitions import entries


class StandIns:
    def __init__(self, script: Script) -> None:
        self._script, self._sim, self._core = script, script.sim, script.sim.core
        self._actors, self._people = Actors(script), People(script)
        self._tasks_seen: set[int] = set()

    def written(self, table: str, row: Any) -> None:
        if table == "steps" and row.kind == "action":
            self._action_written(row)
        elif table == "tasks" and row.n not in self._tasks_seen:
            self._tasks_seen.add(row.n)
            self._sim.after(0, self._people.ask, row)
        elif table == "run_starts":
            self._script.code.runs.setdefault(row.subject, []).append(self._core.cache[row.n])

    def receive(self, kind: str, *content: Json) -> None:
        if kind == "turn":
            self._take_turn(content[0])
        elif kind == "forget":
            self._script.code.forget(content[1])
        elif kind == "job":
            self._actors.take(content[0])
        elif kind == "stop":
            self._actors.stop(content[0])
        elif kind == "post":
            self._sim.command("posted", ref=content[1].caller_ref, error=None)

    def _action_written(self, step: Step) -> None:
        script = self._script
        if not self._core.catalog.get("action", step.spec["action"]):
            self._sim.after(0, self._make_up_action, step.spec["action"])
        if (
            step.due_at is not None
            and step.status == "waiting"
            and step.error
            and script.recordings.taken(step)
        ):
            script.horizon = max(script.horizon, step.due_at)  # Its next attempt has a result too.

    def _make_up_action(self, name: str) -> None:
        """One that the home lacks can still have a stub."""
        if not self._core.catalog.get("action", name):
            entry = entries.entry("action", name, entries.action_settings({}))
            self._sim.command("define", entries=[entry], origin=None, replace=True)

    def _take_turn(self, turn: Activation) -> None:
        if opening := turn.get("opening"):
            opening["seed"] = self._script.recordings.seed(self._core.cache[turn["run"]].start)
        self._sim.command("decide", worker=WORKER, decisions=self._script.code.take_turn(turn))
