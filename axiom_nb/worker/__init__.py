"""A process's part in executing: it takes jobs and activations from the engine, and reports their results."""
