"""Computes the keys of cached results. The cache itself is in `engine/steps/cached.py`."""
