"""Runs in the kernel: finds all that the notebook's cells have changed, saves it, and restores it.

It may run in an environment that has only ipykernel, and it imports no library that the notebook has not.
"""
