"""Workflows written as Python functions: what the function can do, and its replay. No I/O."""
