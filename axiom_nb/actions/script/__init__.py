"""Script actions, and running any program so that nothing that it started outlives it."""
