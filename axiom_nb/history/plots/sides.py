"""The two sides of a comparison."""

from typing import TYPE_CHECKING, Any

import pandas

from axiom_nb.history.backtests.backtest import Backtest
from axiom_nb.history.selection import Period, Selection
from axiom_nb.model.errors import InvalidInput

if TYPE_CHECKING:
    from axiom_nb.history.history import History

_COLUMNS = ["side", "what", "name", "count", "per_run", "mean_seconds"]


def side_by_side(
    history: "History", workflow: object, a: object, b: object, period: Period
) -> tuple[Any, str]:
    """The table, and a line that says what it is about."""
    if isinstance(workflow, Backtest):
        trial, other = workflow, a
        a, b = (trial, other) if isinstance(other, Backtest) else (other, trial)
        workflow = trial.workflow
    if isinstance(a, Backtest) and isinstance(b, Backtest):
        name, sides = (
            b.workflow,
            [_of_backtest(a, period, "backtest 1"), _of_backtest(b, period, "backtest 2")],
        )
    else:
        chosen = history._one_workflow(workflow, period)
        revisions = dict(chosen.result("revisions_run").fetchall()) if chosen.workflow else {}
        if a is None and b is None:
            if len(revisions) < 2:
                return pandas.DataFrame(columns=_COLUMNS), "It takes runs of two revisions of one workflow."
            a, b = list(revisions)[-2:]
        name, sides = str(chosen.workflow), [_side(chosen, side, revisions, period) for side in (a, b)]
    return pandas.concat(sides, ignore_index=True)[_COLUMNS], f"{name}: the runs by status, then each step."


def _side(chosen: Selection, side: object, revisions: dict[int, list[str]], period: Period) -> Any:
    versions = sorted({version for each in revisions.values() for version in each if version})
    if isinstance(side, Backtest):
        return _of_backtest(side, period, "backtest")
    if side is None:
        return chosen.table("profile").assign(side="what happened")
    if type(side) is int and side in revisions:
        return chosen.table("profile", revision=side).assign(side=f"revision {side}")
    if side in versions:
        return chosen.table("profile", version=side).assign(side=f"version {side}")
    raise InvalidInput(
        f"A side is a backtest, or a revision or a version that {chosen.workflow!r} has runs of, not "
        f"{side!r}. The revisions are {list(revisions)} and the versions {versions}."
    )


def _of_backtest(backtest: Backtest, period: Period, label: str) -> Any:
    return backtest.history._table("profile", backtest.workflow, period).assign(side=label)
