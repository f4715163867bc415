"""Checks and stores workflows, actions, subscriptions, schedules and sources."""
