"""Chooses workers, and gives them jobs and activations."""
