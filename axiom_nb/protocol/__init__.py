"""The typed messages between clients, the engine and workers."""
