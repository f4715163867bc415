"""Looks into runs that have failed, and calls their actions outside any run."""
