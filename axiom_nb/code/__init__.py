"""Workflows written as Python functions: what a body can do, its replay, and its stored source. No I/O."""
