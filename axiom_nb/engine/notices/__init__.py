"""Notices, the heartbeat, late schedules, and the dismissal of problems."""
