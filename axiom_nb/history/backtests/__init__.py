"""A backtest is the real core on a virtual clock, with stand-ins for everything that it would ask for."""
