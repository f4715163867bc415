"""Where a backtest's steps get their results: a stub, else the action itself, else a recording."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from axiom_nb.history.backtests.recordings import Recordings
from axiom_nb.history.backtests.simulation import Simulation
from axiom_nb.history.backtests.user_code import UserCode
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import Step, action_of
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json

NO_STUB = object()


@dataclass
class Script:
    sim: Simulation
    code: UserCode
    recordings: Recordings
    stubs: dict[str, object]
    live: set[str]
    # Makes the tables and files in one of the home's values readable in the backtest.
    borrow: Callable[[Json], None]
    # The time at which the last pending recorded result arrives.
    horizon: int

    def stub_for(self, step: Step) -> object:
        names = (step.name, step.name.split("#")[0], getattr(step.spec, "map", None), action_of(step))
        return next((self.stubs[name] for name in names if name in self.stubs), NO_STUB)

    def later(self, delay_us: int, function: Callable[..., object], *args: Any) -> None:
        self.horizon = max(self.horizon, self.sim.core.now + delay_us)
        self.sim.after(delay_us, function, *args)

    def block(self, step: Step, reason: str) -> None:
        """The step's timeout is cleared, since nobody knows whether the result would have come in time."""
        parts = self.sim.core.parts
        parts.timers.clear(step)
        parts.steps.set_status(parts.cache[step.run], step, "blocked", reason)
        self.sim.conclude()


def unrecorded(run: Run, step: Step, what: str) -> str:
    name = action_of(step) or step.name.split("#")[0]
    return f"The home has no {what} {step.name!r} for {run.start.subject!r}. Give stubs={{{name!r}: ...}}"


def cut_short(step: Step, took_us: int) -> str:
    return (
        f"In the home {step.name!r} was over after {took_us / SECOND_US:g} s, and what more time would have "
        "brought is not known. Give it a stub."
    )
