"""The methods of `Axiom` that read history. `axiom_nb.history` imports the client, so it is loaded on use."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from axiom_nb.client.methods import Methods
from axiom_nb.model.times import Moment
from axiom_nb.services.definitions.entries import IfActive, Names
from axiom_nb.services.events import Columns
from axiom_nb.services.results import Result

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom
    from axiom_nb.history import Backtest, History


class BacktestOptions(Columns, total=False):
    # Which events start the workflow, and how. The defaults are those of its subscriptions in the home.
    on: Names
    filter: str | None
    if_active: IfActive | None
    # For a workflow that is given by name. The default is the newest.
    revision: int | None
    # Where the clock stops. The default is the last event, or the last recorded result if that is later.
    until: Moment | None
    # For each step or action: a result, an exception, or a function of the inputs.
    stubs: Mapping[Any, object] | None
    # The actions that really run.
    live: object


class HistoryMethods(Methods):
    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> Result:
        """One read-only query over the home's views. It sees every call that has returned."""
        return self._services.queries.sql(query, params)

    @property
    def history(self) -> "History":
        """Plots and exports of what has happened."""
        from axiom_nb.history.history import History

        return History(cast("Axiom", self))

    def backtest(
        self, workflow: object, events: Any = None, **options: Unpack[BacktestOptions]
    ) -> "Backtest":
        """What a workflow would have done with past events: by default, the home's. The home is untouched.

        The workflow is a name, a function, a dict or a JSON file, and need not be defined.
        """
        from axiom_nb.history.backtests.backtest import backtest

        return backtest(cast("Axiom", self), workflow, events, options)
