"""What a home's past is good for: backtests, plots and exports."""

from axiom_nb.history.backtests.backtest import Backtest
from axiom_nb.history.history import History
from axiom_nb.history.plots.plot import Plot

__all__ = ["Backtest", "History", "Plot"]
