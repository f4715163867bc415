"""Reads events in bulk from tables and files."""
