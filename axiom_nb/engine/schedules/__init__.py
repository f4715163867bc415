"""Cron schedules and polled sources, and each time that one of them fires."""
