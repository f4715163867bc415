"""A backtest runs the real engine on a virtual clock, with stand-ins for workers and people."""
