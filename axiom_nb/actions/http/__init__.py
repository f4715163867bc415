"""HTTP actions, each of which sends one request."""
