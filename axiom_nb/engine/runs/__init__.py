"""Runs and the life cycle of their steps, whatever the kind of workflow or step."""
