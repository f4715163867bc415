"""The pages of notices and the heartbeat, and the page that a notice links to."""
