"""Reads what users' cells and files define, use and change."""
