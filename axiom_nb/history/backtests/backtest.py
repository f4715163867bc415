"""`ax.backtest`, and its result."""

import shutil
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import datetime
from html import escape
from typing import Any, Self

from axiom_nb.client import Axiom, Run, services_of
from axiom_nb.client.methods.history import BacktestOptions
from axiom_nb.client.run_list import Runs
from axiom_nb.history.backtests.plan import make_plan
from axiom_nb.history.backtests.readonly_home import still_home
from axiom_nb.history.backtests.running import simulate
from axiom_nb.history.history import History
from axiom_nb.model.data.records import Record
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import to_datetime
from axiom_nb.services import homes
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.results import Result, Table

# A wait without a timeout misses a Ctrl-C that comes just before it, or goes to another thread.
_LOOK_S = 0.1


class Outcome(Record):
    status: str
    # The step that active runs are at, or the last one that ended runs reached.
    step: str | None
    runs: int


class Backtest:
    """What a workflow would have done. It is read like a home, and lives in memory until it is dropped."""

    def __init__(self, ax: Axiom, workflow: str, until: datetime) -> None:
        self._ax, self._connection = ax, services_of(ax).connection
        self.workflow = workflow
        # The time at which its clock stopped.
        self.until = until
        self.history = History(ax)

    def outcomes(self) -> Table[Outcome]:
        """How many runs have each status, and at which step."""
        return Table(Outcome(row) for row in self._connection.read("outcomes"))

    def runs(
        self, status: Names = None, workflow: object = None, subject: str | None = None, labels: Names = None
    ) -> Runs:
        return self._ax.runs(status, workflow, subject, labels)

    def run(self, id: str) -> Run:
        return self._ax.run(id)

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        return self._ax.sql(query, params)

    def close(self) -> None:
        """Frees its memory and its files at once."""
        self._ax.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._connection.is_closed:
            return f"<Backtest of {self.workflow!r}, closed>"
        parts = [f"{o.runs:,} {o.status}{f' at {o.step!r}' if o.step else ''}" for o in self.outcomes()]
        return f"<{self._heading()}: {', '.join(parts) or 'no runs'}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._heading())}</p>{self.outcomes()._repr_html_() or '<p>No run started.</p>'}"

    def _heading(self) -> str:
        return f"Backtest of {self.workflow!r} until {self.until:%Y-%m-%d %H:%M} UTC"


def backtest(ax: Axiom, workflow: object, events: Any, options: BacktestOptions) -> Backtest:
    plan = make_plan(services := services_of(ax), workflow, events, options)
    scratch = replace(services.home, folder=homes.in_memory().folder, in_memory=True)
    # On a thread, since Ctrl-C inside a stub would be taken for the stub's own failure.
    pool, stop = ThreadPoolExecutor(1, "axiom-backtest"), StopFlag()
    try:
        future = pool.submit(simulate, services, plan, scratch, stop)
        while not wait([future], _LOOK_S).done:
            pass
        sim = future.result()
    except BaseException:
        stop.set()
        pool.submit(shutil.rmtree, scratch.folder, ignore_errors=True)
        raise
    finally:
        pool.shutdown(wait=False)
    still = still_home(sim, scratch)
    weakref.finalize(still, shutil.rmtree, scratch.folder, ignore_errors=True)
    return Backtest(still, plan.workflow, to_datetime(sim.core.now))
