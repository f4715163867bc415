"""Starts the kernel of a notebook's attempt: forked from a warm parent, or cold."""
