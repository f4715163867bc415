"""The connection between the host and the other processes that have the home open."""
