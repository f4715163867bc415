"""What a home's past is good for: backtests, plots and exports."""

from axiom_nb.history.backtests.backtest import Backtest

__all__ = ["Backtest"]
