"""Stores Python functions as actions and workflows, and keeps their stored source up to date."""
