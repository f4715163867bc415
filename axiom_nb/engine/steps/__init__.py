"""One handler for each kind of step, and what those handlers need."""
