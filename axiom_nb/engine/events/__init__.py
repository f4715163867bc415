"""Stores events, and routes each to the runs that it starts and wakes."""
