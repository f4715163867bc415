"""Where an action runs: on a thread, in a forked process, or on a Dask cluster."""
